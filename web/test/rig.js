// Writes pages with the jitdos that JITDOS names, and opens them from file://. A page that asks the network for
// anything, or whose script throws, fails its test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { crc32, deflateRawSync } from "node:zlib";

import { IS_FIREFOX, launchBrowser, newProfile } from "./browser.js";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));
export const PHONE = { viewport: { width: 390, height: 760 }, deviceScaleFactor: 2, isMobile: true, hasTouch: true };
const JITDOS = path.resolve(process.env.JITDOS ?? `${PROJECT}/target/debug/jitdos`);
/** Milliseconds. Nothing is timed, so this only bounds a failure. */
const PATIENCE = 15_000;

const DOWNLOADS = mkdtempSync(path.join(tmpdir(), "jitdos-downloads-"));
const browser = await launchBrowser(DOWNLOADS);
after(async () => {
  await browser.close();
  rmSync(DOWNLOADS, { recursive: true });
});

/** Source that prints a string. */
export function printing(text) {
  const label = `text${Buffer.from(text).toString("hex")}`;
  return `jmp near ${label}.end\n${label}: db ${[...Buffer.from(`${text}$`)]}\n.end: mov dx, ${label}\nmov ah, 9\nint 21h\n`;
}

/** A ZIP of files, which are given by name. */
export function zipOf(files) {
  const [parts, directory] = [[], []];
  const words = (...numbers) => Buffer.from(new Uint16Array(numbers).buffer);
  const longs = (...numbers) => Buffer.from(new Uint32Array(numbers).buffer);
  for (const [path, contents] of Object.entries(files)) {
    const [name, bytes, offset] = [Buffer.from(path), Buffer.from(contents), Buffer.concat(parts).length];
    const packed = deflateRawSync(bytes);
    const entry = [words(20, 0, 8, 0, 0x21), longs(crc32(bytes), packed.length, bytes.length), words(name.length, 0)];
    parts.push(longs(0x04034b50), ...entry, name, packed);
    directory.push(longs(0x02014b50), words(20), ...entry, words(0, 0, 0), longs(0, offset), name);
  }
  const [body, list, count] = [Buffer.concat(parts), Buffer.concat(directory), Object.keys(files).length];
  const end = [longs(0x06054b50), words(0, 0, count, count), longs(list.length, body.length), words(0)];
  return Buffer.concat([body, list, ...end]);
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

  /** Opens a page in a fresh profile. `prepare` runs in it before the page's own scripts. */
  async open(url, { prepare, ...device } = {}) {
    const context = await newProfile(browser, device);
    this.contexts.push(context);
    context.setDefaultTimeout(PATIENCE);
    if (prepare) await context.addInitScript(prepare);
    return this.openIn(context, url);
  }

  async openIn(context, url) {
    const page = await context.newPage();
    page.on("pageerror", (error) => this.troubles.push(error.stack));
    page.on("console", (message) => message.type() === "error" && this.troubles.push(message.text()));
    page.on("request", (request) => {
      const isOwn = request.isNavigationRequest() || /^(blob:|data:|http:\/\/127.0.0.1:)/.test(request.url());
      if (!isOwn) this.troubles.push(request.url());
    });
    await page.goto(url);
    return page;
  }

  /** Writes a page with `--html`, opens it, and waits until the program has started. */
  async page(options, device) {
    this.jitdos("--html", "page.html", ...options);
    return started(await this.open(this.url("page.html"), device));
  }

  /** Opens a page's address in another tab of the same profile. */
  tabBeside(page) {
    return this.openIn(page.context(), page.url());
  }

  /** Closes a tab once it would no longer ask the user to stay, and opens its address in a new one. */
  async reopen(page) {
    await page.waitForFunction(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
    const [context, url] = [page.context(), page.url()];
    // Firefox ends a profile with its last tab.
    if (IS_FIREFOX) await context.newPage();
    await page.close();
    return this.openIn(context, url);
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

export async function started(page) {
  await page.waitForFunction(() => globalThis.jitdos && jitdos.machine.state.kind !== "empty");
  return page;
}

/** Waits until the text screen holds some text. */
export function onScreen(page, text) {
  return page.locator(".jitdos-text").filter({ hasText: text }).waitFor();
}

/** Waits until the page's `status` or `alert` says something. */
export function says(page, role, text) {
  return page.getByRole(role).filter({ hasText: text }).waitFor();
}

/** Clicks a button, by way of the menu if it is folded away there. */
export async function click(page, name) {
  const [button, menu] = [name, "Menu"].map((name) => page.getByRole("button", { name, exact: true }));
  const isFolded = await page.locator(".jitdos-more").getByText(name, { exact: true }).count();
  if (isFolded && (await menu.isVisible()) && !(await button.isVisible())) await menu.click();
  await button.click();
}

/** Types a command at DOS's prompt, and waits until it is done. */
export async function command(page, line) {
  const mark = `done${Math.random().toString(36).slice(2, 8)}`;
  await page.evaluate((text) => jitdos.machine.type(text), `${line}\necho ${mark}\n`);
  await onScreen(page, new RegExp(`^${mark}$`, "m"));
}

/** A file on the page's drives as text, or null. */
export function fileText(page, name) {
  const read = (name) => jitdos.machine.readFile(name).then((bytes) => new TextDecoder().decode(bytes));
  return page.evaluate(read, name).catch(() => null);
}

/** Drops files, each given as its name and either its bytes or its size. */
export function drop(page, ...files) {
  const dropThem = (files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, contents] of files) {
      const bytes =
        typeof contents === "number"
          ? new Uint8Array(contents)
          : Uint8Array.from(atob(contents), (c) => c.charCodeAt());
      dataTransfer.items.add(new File([bytes], name));
    }
    document.querySelector(".jitdos").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  };
  const encoded = (contents) => (typeof contents === "number" ? contents : Buffer.from(contents).toString("base64"));
  return page.evaluate(
    dropThem,
    files.map(([name, contents]) => [name, encoded(contents)]),
  );
}

/** Playwright is not told of Firefox's downloads. One is whole once its file has bytes and no .part file beside it. */
async function takeDownload() {
  for (const start = Date.now(); Date.now() - start < PATIENCE; await setTimeout(50)) {
    const [name, ...others] = readdirSync(DOWNLOADS);
    if (!name || name.endsWith(".part") || others.length > 0) continue;
    const bytes = readFileSync(path.join(DOWNLOADS, name));
    if (bytes.length === 0) continue;
    rmSync(path.join(DOWNLOADS, name));
    return { name, bytes };
  }
  assert.fail("nothing was downloaded");
}

/** Clicks a button, and gives the name and bytes of the file that is then downloaded. */
export async function downloadBy(page, name) {
  if (IS_FIREFOX) return click(page, name).then(takeDownload);
  const [download] = await Promise.all([page.waitForEvent("download"), click(page, name)]);
  return { name: download.suggestedFilename(), bytes: readFileSync(await download.path()) };
}
