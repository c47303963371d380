// Saving and loading, in a page and between it and the command.

import assert from "node:assert/strict";

import { click, command, downloadBy, drop, fileText, onScreen, printing, says, scenario, started } from "./rig.js";

/** Makes NOTE.TXT at the first key, and writes each later one both there and to the screen. */
const DIARY = `
       ${printing("diary")}
       mov ah, 1
       int 21h
       mov ah, 3Ch
       xor cx, cx
       mov dx, name
       int 21h
       xchg bx, ax
again: mov ah, 1
       int 21h
       mov [key], al
       mov ah, 40h
       mov cx, 1
       mov dx, key
       int 21h
       jmp again
name:  db "NOTE.TXT", 0
key:   db 0`;

const ECHO = `${printing("echo:")}again: mov ah, 1\nint 21h\njmp again`;

async function typeAndSee(page, keys, text) {
  await page.locator(".jitdos-screen").pressSequentially(keys);
  await onScreen(page, text);
}

scenario("Load goes back to the save, also once the page has been opened anew, and leaves the files", async (rig) => {
  let page = await rig.page([rig.source(DIARY)]);
  await click(page, "Load");
  await says(page, "alert", "Nothing has been saved");
  await typeAndSee(page, "xab", "diaryxab");
  await click(page, "Save");
  await says(page, "alert", "Saved to slot 1.");
  await typeAndSee(page, "cc", "diaryxabcc");
  await click(page, "Load");
  await says(page, "alert", /note.txt/i);
  await typeAndSee(page, "d", "diaryxabd");

  page = await started(await rig.reopen(page));
  await click(page, "Load");
  await onScreen(page, "diaryxab");
  await typeAndSee(page, "e", "diaryxabe");
  assert.equal(await fileText(page, "note.txt"), "abec");
});

scenario("a Save in a new visit takes a new slot, and a save or a load can be undone", async (rig) => {
  let page = await rig.page([rig.source(ECHO)]);
  await typeAndSee(page, "a", "echo:a");
  await click(page, "Save");
  await says(page, "alert", "slot 1");
  page = await started(await rig.reopen(page));
  for (const keys of ["b", "c"]) {
    await typeAndSee(page, keys, new RegExp(`${keys}$`, "m"));
    await click(page, "Save");
    await says(page, "alert", "slot 2");
  }
  await click(page, "Undo");
  await click(page, "Saves");
  await page.getByRole("button", { name: "Load slot 2", exact: true }).waitFor();
  assert.deepEqual(await page.locator("img").evaluateAll((all) => all.map((image) => image.naturalWidth)), [240, 240]);
  await click(page, "Load slot 2");
  await onScreen(page, /echo:b$/m);
  await click(page, "Load slot 1");
  await onScreen(page, "echo:a");
  await click(page, "Undo");
  await onScreen(page, /echo:b$/m);
});

scenario("there is no Save once the program has ended, and a Load that fails changes nothing", async (rig) => {
  const page = await rig.page(["--with", rig.write("given.txt", "given"), "command"]);
  await command(page, "echo new> a.txt");
  const refusal = await page.evaluate(async () => {
    const { bytes } = await jitdos.machine.saveState();
    const files = ["a.txt", "b.txt"].map((name) => ({ name, bytes: new Uint8Array(3) }));
    return jitdos.machine.loadState({ bytes: bytes.slice(0, -9), files }).catch((error) => error.message);
  });
  assert.match(refusal, /truncated/);
  assert.deepEqual([await fileText(page, "a.txt"), await fileText(page, "b.txt")], ["new\r\n", null]);
  await page.evaluate(() => jitdos.machine.type("exit\n"));
  await says(page, "status", "ended");
  assert.ok(await page.getByRole("button", { name: "Save", exact: true }).isDisabled());
});

scenario("holding Rewind goes back in time, and the run goes on from there", async (rig) => {
  const page = await rig.page(["--speed", "xt", rig.source(ECHO)]);
  await typeAndSee(page, "a", "echo:a");
  const seconds = () => page.evaluate(async () => (await jitdos.machine.stats()).seconds);
  for (const end = (await seconds()) + 1; (await seconds()) < end;);
  await typeAndSee(page, "b", "echo:ab");
  await page.getByRole("button", { name: "Rewind" }).hover();
  await page.mouse.down();
  await says(page, "alert", "as far back as it goes");
  await page.mouse.up();
  await page.waitForFunction(() => jitdos.machine.state.kind === "running");
  await typeAndSee(page, "c", /echo:a?c/);
});

scenario("a state goes from the command to a page, and back", async (rig) => {
  const program = rig.source(ECHO);
  const briefly = ["--headless", "--seconds", "1"];
  rig.jitdos(...briefly, "--speed", "386", "--keys", "a", "--save-state", "first.state", program);
  const page = await rig.page(["--load-state", "first.state"]);
  await typeAndSee(page, "b", "echo:ab");
  assert.equal(await page.getByLabel("Speed").inputValue(), "6000");
  await click(page, "Save");
  const { name, bytes } = await downloadBy(page, "Download the state");
  rig.jitdos(...briefly, "--keys", "c", "--load-state", rig.write(name, bytes), "--screen-text", "screen.txt");
  assert.equal(`${rig.read("screen.txt")}`, "echo:abc\n");

  const player = await rig.player();
  const choose = (buffer) => drop(player, [name, buffer]);
  await choose(bytes.subarray(0, 100));
  await says(player, "alert", "truncated");
  await choose(bytes);
  await onScreen(player, "echo:ab");
});

scenario("a state's page is refused without the files that it has open", async (rig) => {
  rig.write("data.txt", "some data");
  const program = rig.source('mov ax, 3D00h\nmov dx, name\nint 21h\njmp $\nname: db "DATA.TXT", 0');
  rig.jitdos("--headless", "--speed", "xt", "--seconds", "0.1", "--save-state", "a.state", program);
  const options = ["--load-state", "a.state"];
  assert.throws(() => rig.jitdos("--html", "page.html", ...options), { status: 125, stderr: /data.txt.*--with/is });
  const page = await rig.page(["--with", "data.txt", ...options]);
  assert.deepEqual(await page.evaluate(() => jitdos.machine.state), { kind: "running" });
});
