// Starts Chromium, or Firefox if BROWSER says so. They are found on PATH, unless CHROMIUM or FIREFOX names them.

import { execFileSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

export const IS_FIREFOX = process.env.BROWSER === "firefox";

function found(...names) {
  return execFileSync("sh", ["-c", names.map((name) => `command -v ${name}`).join(" || ")], {
    encoding: "utf8",
  }).trim();
}

export function launchBrowser(downloadsPath) {
  if (IS_FIREFOX) {
    // This channel drives an ordinary Firefox, by WebDriver BiDi. Playwright is pinned, since its later releases send
    // commands that Firefox ESR lacks.
    const executablePath = process.env.FIREFOX ?? found("firefox-esr", "firefox");
    // With no sound device, its audio would never start.
    const firefoxUserPrefs = { "dom.events.testing.asyncClipboard": true, "media.cubeb.force_mock_context": true };
    return firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs, downloadsPath });
  }
  const executablePath = process.env.CHROMIUM ?? found("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A fresh profile, with storage of its own. */
export function newProfile(browser, device) {
  if (!IS_FIREFOX) return browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...device });
  return browser.newContext(device);
}
