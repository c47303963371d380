// The page as a visitor uses it, on a desktop and on a phone.

import assert from "node:assert/strict";

import { IS_FIREFOX } from "./browser.js";
import { PHONE, click, onScreen, printing, says, scenario, started } from "./rig.js";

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

/** Steers by the driver's counts as a game does, and prints the button and their sum at each click. */
const STEERS = `
      mov ax, 13h
      int 10h
      xor ax, ax
      int 33h
      xor di, di
poll: hlt
      call sum
      xor si, si
next: cmp si, 2
      je poll
      mov ax, 5
      mov bx, si
      inc si
      int 33h
      test bx, bx
      jz next
      call sum
      mov ax, si
      call hex
      mov ax, di
      xchg al, ah
      call hex
      mov ax, di
      call hex
      jmp poll
sum:  mov ax, 0Bh
      int 33h
      add di, cx
      ret
      ${PRINT_HEX.replaceAll("int 29h", "mov dl, al\nmov ah, 2\nint 21h")}`;

/** Waits for so many clicks of STEERS, and gives the last one's button and count. */
async function steered(page, clicks) {
  await page.waitForFunction((clicks) => jitdos.machine.output.length >= 9 * clicks, clicks);
  const [button, high, low] = (await page.evaluate(() => jitdos.machine.output)).trim().split(" ").slice(-3);
  return { button: Number(button), count: parseInt(high + low, 16) };
}

async function steering(rig, device) {
  const page = await rig.page([rig.source(STEERS)], device);
  await page.waitForFunction(() => jitdos.machine.screen?.mouse === "steering");
  return page;
}

/** Sends the screen the events of fingers, each as its type, its finger and how far across it is. */
function touch(page, ...events) {
  return page.locator(".jitdos-screen").evaluate((screen, events) => {
    for (const [type, pointerId, clientX] of events) {
      const finger = { pointerType: "touch", pointerId, isPrimary: pointerId === 1, clientX, clientY: 200 };
      screen.dispatchEvent(new PointerEvent(`pointer${type}`, finger));
    }
  }, events);
}

const stats = (page) => page.evaluate(() => jitdos.machine.stats());

/** Firefox cannot be made to pass for a phone, where they show by themselves. */
async function showTouchKeys(page) {
  if (!IS_FIREFOX) return;
  await click(page, "Settings");
  await page.getByLabel("Touch keys").check();
  await click(page, "Close");
}

function tapButton(page, name) {
  return IS_FIREFOX ? click(page, name) : page.getByRole("button", { name, exact: true }).tap();
}

async function ready(rig, options, device) {
  const page = await rig.page(options, device);
  await onScreen(page, "ready");
  if (device?.hasTouch) await showTouchKeys(page);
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

scenario("Option on a Mac is Alt, unless it types a sign, though Firefox calls it AltGraph", async (rig) => {
  const prepare = () => Object.defineProperty(navigator, "platform", { value: "MacIntel" });
  const withOption = (page, code, key) =>
    page
      .locator(".jitdos-screen")
      .evaluate((screen, init) => screen.dispatchEvent(new KeyboardEvent("keydown", init)), {
        code,
        key,
        altKey: true,
        modifierAltGraph: true,
      });
  const raw = await ready(rig, [rig.source(SCAN_CODES)], { prepare });
  await raw.keyboard.down("Control");
  await withOption(raw, "AltLeft", "AltGraph");
  await withOption(raw, "KeyF", "ƒ");
  await onScreen(raw, "1D 38 21");
  const typed = await ready(rig, [rig.source(ECHO)], { prepare });
  await withOption(typed, "AltLeft", "Alt");
  await withOption(typed, "KeyL", "@");
  await onScreen(typed, "ready @");
});

scenario("a finger steers and clicks as on a touchpad, where the program steers by the mouse", async (rig) => {
  const page = await steering(rig, PHONE);
  await touch(page, ["down", 1, 100], ["move", 1, 150], ["up", 1, 150], ["down", 1, 30], ["up", 1, 30]);
  assert.deepEqual(await steered(page, 1), { button: 1, count: 400 });
  await touch(page, ["down", 1, 100], ["down", 2, 200], ["up", 1, 100], ["up", 2, 200]);
  assert.deepEqual(await steered(page, 2), { button: 2, count: 400 });
});

scenario("a mouse steers by the pixel, and clicks, even where it cannot be captured", async (rig) => {
  const page = await steering(rig, { prepare: () => delete Element.prototype.requestPointerLock });
  await page.mouse.move(400, 300);
  await page.mouse.move(700, 300);
  await page.mouse.down();
  // Doom turns round in 4,096 counts, which is then 1,280 pixels.
  assert.deepEqual(await steered(page, 1), { button: 1, count: 960 });
});

scenario("nothing that the player says or shows moves the picture, or keeps the keyboard", async (rig) => {
  const page = await ready(rig, [rig.source(ECHO)]);
  const place = await page.locator("canvas").boundingBox();
  for (const name of ["Restart", "Cancel", "Save", "Saves", "Files", "Output", "Close", "Load", "Undo"]) {
    await click(page, name);
    assert.deepEqual(await page.locator("canvas").boundingBox(), place, name);
  }
  await page.keyboard.press("k");
  await onScreen(page, "ready k");
});

scenario("on the smallest phone every control is in reach and none is under the picture", async (rig) => {
  const keys = "esc,enter,ctrl,space,alt,shift,y,n,1,2,3";
  const prepare = () => Object.defineProperty(Document.prototype, "fullscreenEnabled", { value: false });
  const page = await ready(rig, ["--touch-keys", keys, rig.source(ECHO)], { ...PHONE, prepare });
  const hidden = () =>
    [...document.querySelectorAll(".jitdos-bar > button, .jitdos-touch button")]
      .filter((button) => {
        const { x, y, width, height } = button.getBoundingClientRect();
        const corners = [0.2, 0.8].map((part) => document.elementFromPoint(x + part * width, y + part * height));
        return Math.min(width, height) < 38 || !corners.every((found) => button.contains(found));
      })
      .map((button) => button.getAttribute("aria-label"));
  await page.setViewportSize({ width: 320, height: 568 });
  assert.deepEqual(await page.evaluate(hidden), []);
  await click(page, "Full screen");
  assert.deepEqual(await page.evaluate(hidden), []);
  await page.setViewportSize({ width: 568, height: 320 });
  assert.deepEqual(await page.evaluate(hidden), []);
  await click(page, "Leave full screen");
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
  await click(page, "Cancel");
  assert.ok((await stats(page)).instructions >= later.instructions);
  await click(page, "Restart");
  await click(page, "Restart now");
  assert.ok((await stats(page)).instructions < later.instructions);
});

scenario("a flood of output leaves the page answering", async (rig) => {
  const page = await rig.page(["--speed", "max", rig.source(`again: ${printing("flood of text\r\n")}jmp again`)]);
  await page.waitForFunction(() => jitdos.machine.output.length >= 100_000);
  await click(page, "Output");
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

scenario("a phone has the arrows and the game's own keys, and can add more for good", async (rig) => {
  const page = await ready(rig, ["--touch-keys", "space,y", rig.source(SCAN_CODES)], PHONE);
  const tap = async (name, codes) => {
    await tapButton(page, name);
    await onScreen(page, codes);
  };
  await tap("Left", "ready E0 4B E0 CB");
  await tap("Y", "CB 15 95");
  await page.getByLabel("Add or remove a button").selectOption("F1");
  await tap("F1", "95 3B BB");
  const reopened = await started(await rig.reopen(page));
  await showTouchKeys(reopened);
  await reopened.getByRole("button", { name: "F1", exact: true }).waitFor();
});

scenario("a phone's keyboard types", async (rig) => {
  const page = await ready(rig, [rig.source(ECHO)], PHONE);
  await tapButton(page, "Keyboard");
  await page.keyboard.insertText("Dir é");
  await onScreen(page, "ready Dir é");
});
