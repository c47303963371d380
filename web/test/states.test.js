// Saving and loading, in a page and between it and the command.

import assert from "node:assert/strict";

import { click, downloadBy, onScreen, printing, says, scenario } from "./rig.js";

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

async function typeAndSee(page, keys, text) {
  await page.locator(".jitdos-screen").pressSequentially(keys);
  await onScreen(page, text);
}

scenario("Load goes back to the save, also once the page has been opened anew, with the files written", async (rig) => {
  const page = await rig.page([rig.source(DIARY)]);
  await click(page, "Load");
  await says(page, "alert", "Nothing has been saved");
  await typeAndSee(page, "xab", "diaryxab");
  await click(page, "Save");
  await says(page, "alert", "Saved in this browser.");
  await typeAndSee(page, "c", "diaryxabc");
  await click(page, "Load");
  await says(page, "alert", /note.txt/i);
  await typeAndSee(page, "d", "diaryxabd");

  await page.reload();
  await onScreen(page, "diary");
  await click(page, "Load");
  await says(page, "alert", "Loaded.");
  await typeAndSee(page, "e", "diaryxabe");
  assert.equal(`${(await downloadBy(page, "Download note.txt")).bytes}`, "abe");
});

scenario("a state goes from the command to a page, and back", async (rig) => {
  const program = rig.source(`${printing("echo:")}again: mov ah, 1\nint 21h\njmp again`);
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
  const choose = (buffer) => player.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer });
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
