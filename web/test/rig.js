// Writes pages with the jitdos that JITDOS names, and opens them from file://. A page that asks the network for
// anything, or whose script throws, fails its test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";

import { launchBrowser } from "./browser.js";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
export const PHONE = { viewport: { width: 390, height: 760 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
const JITDOS = path.resolve(process.env.JITDOS ?? `${PROJECT}/target/debug/jitdos`);
/** Milliseconds. Nothing is timed, so this only bounds a failure. */
const PATIENCE = 60_000;

const browser = await launchBrowser();
after(() => browser.close());

/** Source that prints a string. */
export function printing(text) {
  const label = `text${Buffer.from(text).toString("hex")}`;
  return `jmp near ${label}.end\n${label}: db ${[...Buffer.from(`${text}$`)]}\n.end: mov dx, ${label}\nmov ah, 9\nint 21h\n`;
}

class Rig {
  folder = mkdtempSync(path.join(tmpdir(), "jitdos-web-"));
  troubles = [];
  contexts = [];

  write(name, contents) {
    mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
    writeFileSync(path.join(this.folder, name), contents);
    return name;
  }

  read(name) {
    return readFileSync(path.join(this.folder, name));
  }

  /** Writes a .COM file's source. */
  source(text, name = "test.asm") {
    return this.write(name, `org 100h\n${text}`);
  }

  assemble(text) {
    execFileSync("nasm", ["-o", "assembled", this.source(text)], { cwd: this.folder });
    return this.read("assembled");
  }

  /** Runs the command. If it fails, the error has its `status` and `stderr`. */
  jitdos(...options) {
    return execFileSync(JITDOS, options, { cwd: this.folder, encoding: "utf8", stdio: "pipe" });
  }

  url(name) {
    return pathToFileURL(path.join(this.folder, name)).href;
  }

  async open(url, device = {}) {
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...device });
    this.contexts.push(context);
    context.setDefaultTimeout(PATIENCE);
    const page = await context.newPage();
    const home = url.startsWith("file:") ? url.split("#")[0] : new URL(url).origin;
    page.on("pageerror", (error) => this.troubles.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.troubles.push(message.text()));
    page.on("request", (request) => {
      if (![home, "blob:", "data:"].some((start) => request.url().startsWith(start))) this.troubles.push(request.url());
    });
    await page.goto(url);
    return page;
  }

  /** Writes a page with `--html`, opens it, and waits until the program has started. */
  async page(options, device) {
    this.jitdos("--html", "page.html", ...options);
    const page = await this.open(this.url("page.html"), device);
    await page.waitForFunction(() => globalThis.jitdos && jitdos.machine.state.kind !== "empty");
    return page;
  }

  async player(fragment = "") {
    this.jitdos("--player", "player.html");
    const page = await this.open(this.url("player.html") + fragment);
    await page.locator(".jitdos").waitFor();
    return page;
  }
}

export function scenario(name, body) {
  test(name, { timeout: 3 * PATIENCE }, async () => {
    const rig = new Rig();
    try {
      await body(rig);
      assert.deepEqual(rig.troubles, []);
    } finally {
      await Promise.all(rig.contexts.map((context) => context.close()));
      rmSync(rig.folder, { recursive: true });
    }
  });
}

/** Waits until the text screen holds some text. */
export function onScreen(page, text) {
  return page.locator(".jitdos-text").filter({ hasText: text }).waitFor();
}

/** Waits until the page's `status` or `alert` says something. */
export function says(page, role, text) {
  return page.getByRole(role).filter({ hasText: text }).waitFor();
}

export function click(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/** Clicks a button, and gives the name and bytes of the file that is then downloaded. */
export async function downloadBy(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, name)]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}
