// The page as a visitor uses it, on a desktop and on a phone.

import assert from "node:assert/strict";

import { PHONE, click, onScreen, printing, says, scenario } from "./rig.js";

const PRINT_HEX = `
hex:  push ax
      shr al, 4
      call .one
      pop ax
      call .one
      mov al, ' '
      int 29h
      ret
.one: and al, 15
      cmp al, 10
      sbb al, 69h
      das
      int 29h
      ret`;
/** Prints each scan code that the keyboard sends. */
const SCAN_CODES = `
      mov ax, 2509h
      mov dx, key
      int 21h
      ${printing("ready ")}
idle: hlt
      jmp idle
key:  in al, 60h
      call hex
      mov al, 20h
      out 20h, al
      iret
      ${PRINT_HEX}`;
const ECHO = `${printing("ready ")}again: mov ah, 1\nint 21h\njmp again`;
/** Prints the buttons and the text cell of each click. */
const CLICKS = `
      xor ax, ax
      int 33h
      mov ax, 1
      int 33h
      ${printing("ready ")}
poll: mov ax, 3
      int 33h
      xchg bx, si
      cmp si, bx
      jbe poll
      mov ax, si
      call hex
      mov ax, cx
      shr ax, 3
      call hex
      mov ax, dx
      shr ax, 3
      call hex
      jmp poll
      ${PRINT_HEX}`;

const stats = (page) => page.evaluate(() => jitdos.machine.stats());

async function ready(rig, options, device) {
  const page = await rig.page(options, device);
  await onScreen(page, "ready");
  return page;
}

scenario("keys reach the program by their places, and type their characters", async (rig) => {
  const raw = await ready(rig, ["--at-arrows", rig.source(SCAN_CODES)]);
  for (const key of ["a", "ArrowUp", "F5", "Tab", "Escape"]) await raw.keyboard.press(key);
  await onScreen(raw, "1E 9E E0 48 E0 C8 3F BF 0F 8F 01 81");

  const typed = await ready(rig, [rig.source(ECHO)]);
  for (const key of ["Shift+H", "i", "Shift+Digit1"]) await typed.keyboard.press(key);
  await typed.locator(".jitdos-screen").dispatchEvent("keydown", { code: "Semicolon", key: "ö" });
  await onScreen(typed, "Hi!ö");
});

scenario("the mouse points where the visitor does", async (rig) => {
  const page = await ready(rig, [rig.source(`xor si, si\n${CLICKS}`)]);
  const screen = page.locator(".jitdos-screen");
  const { width, height } = await screen.boundingBox();
  await screen.hover({ position: { x: (width * 20.5) / 80, y: (height * 10.5) / 25 } });
  await page.mouse.down({ button: "right" });
  await onScreen(page, "02 14 0A");
});

scenario("a guest that spins can be paused, slowed and restarted", async (rig) => {
  const page = await ready(rig, ["--speed", "max", rig.source(`${printing("ready ")}cli\nagain: inc ax\njmp again`)]);
  await click(page, "Pause");
  await says(page, "status", "Paused");
  const paused = await stats(page);
  await page.getByLabel("Speed").selectOption("XT");
  assert.deepEqual(await stats(page), paused);

  await click(page, "Resume");
  let later = paused;
  while (later.seconds < paused.seconds + 0.2) later = await stats(page);
  assert.equal(Math.round((later.instructions - paused.instructions) / (later.seconds - paused.seconds) / 1000), 330);

  await click(page, "Restart");
  assert.ok((await stats(page)).instructions < later.instructions);
});

scenario("a flood of output leaves the page answering", async (rig) => {
  const page = await rig.page(["--speed", "max", rig.source(`again: ${printing("flood of text\r\n")}jmp again`)]);
  await page.waitForFunction(() => jitdos.machine.output.length >= 100_000);
  await click(page, "Pause");
  await says(page, "status", "Paused");
  assert.ok((await page.locator("pre").textContent()).length <= 200_000);
});

scenario("sound starts at the first gesture", async (rig) => {
  const beep = "mov al, 0B6h\nout 43h, al\nmov al, 4\nout 42h, al\nout 42h, al\nmov al, 3\nout 61h, al\njmp $";
  const page = await rig.page([rig.source(beep)]);
  await page.getByText("Click or press a key for sound").waitFor();
  await page.evaluate(() => {
    const { start } = AudioBufferSourceNode.prototype;
    AudioBufferSourceNode.prototype.start = function (when) {
      globalThis.isHeard ||= this.buffer.getChannelData(0).some((level) => Math.abs(level) > 0.01);
      start.call(this, when);
    };
  });
  await page.keyboard.press("a");
  await page.waitForFunction(() => globalThis.isHeard);
});

scenario("the screen is 4:3 and whole in any window, and in full screen", async (rig) => {
  const page = await rig.page(["--demo", "tunnel", "--speed", "xt"]);
  const check = async () => {
    const { x, y, width, height } = await page.locator("canvas").boundingBox();
    const window = await page.evaluate(() => [innerWidth, innerHeight, document.documentElement.scrollWidth]);
    assert.ok(Math.abs(width / height - 4 / 3) < 0.01, `${width} by ${height}`);
    assert.ok(x >= 0 && y >= 0 && x + width <= window[0] && y + height <= window[1] && window[2] <= window[0]);
    assert.ok(width > 0.95 * window[0] || height > 0.65 * window[1], `${width} by ${height} in ${window}`);
  };
  for (const [width, height] of [
    [1600, 700],
    [320, 640],
    [760, 360],
  ]) {
    await page.setViewportSize({ width, height });
    await check();
  }
  await click(page, "Full screen");
  await page.waitForFunction(() => document.fullscreenElement);
  await check();
});

scenario("a phone has the arrows and the game's own keys, and can add more", async (rig) => {
  const page = await ready(rig, ["--touch-keys", "space,y", rig.source(SCAN_CODES)], PHONE);
  const tap = async (name, codes) => {
    await page.getByRole("button", { name, exact: true }).tap();
    await onScreen(page, codes);
  };
  await tap("Left", "ready E0 4B E0 CB");
  await tap("Y", "CB 15 95");
  await page.getByLabel("Add or remove a button").selectOption("F1");
  await tap("F1", "95 3B BB");
});

scenario("a phone's keyboard types", async (rig) => {
  const page = await ready(rig, [rig.source(ECHO)], PHONE);
  await page.getByRole("button", { name: "Keyboard" }).tap();
  await page.keyboard.insertText("Dir é");
  await onScreen(page, "ready Dir é");
});
