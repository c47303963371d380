// What a program writes is kept in the browser, and no visit, tab or failure loses it.

import assert from "node:assert/strict";
import { readFileSync, renameSync } from "node:fs";

import { PROJECT, click, command, downloadBy, drop, fileText, onScreen, says, scenario, started } from "./rig.js";

const texts = (page, ...names) => Promise.all(names.map((name) => fileText(page, name)));
const asksToStay = (page) => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
const stored = (page) => page.waitForFunction(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));

/** Adds one to the first byte of the disk's second sector, and prints it. */
const COUNTING_DISK = `
      xor dx, dx
      mov ds, dx
      mov es, dx
      mov bx, 8000h
      mov cx, 2
      mov ax, 0201h
      int 13h
      inc byte [bx]
      mov ax, 0301h
      int 13h
      mov al, [bx]
      add al, '0'
      mov ah, 0Eh
      int 10h
idle: hlt
      jmp idle
      times 510 - ($ - $$) db 0
      dw 0AA55h`;

function countingDisk(rig) {
  return rig.write("disk.img", Buffer.concat([rig.assemble(COUNTING_DISK)], 360 << 10));
}

scenario("files, folders, deletions and printing are there when the page opens again, with no button", async (rig) => {
  const prepare = () =>
    navigator.storage && (navigator.storage.persist = async () => (globalThis.hasAskedToPersist = true));
  let page = await rig.page(["--with", rig.write("given.txt", "given"), "command"], { prepare });
  await command(page, "md empty\ndel given.txt\necho saved> game.sav\necho paper> prn");
  await page.waitForFunction(() => globalThis.hasAskedToPersist);

  page = await started(await rig.reopen(page));
  await click(page, "Save");
  await says(page, "alert", "Saved");
  await command(page, "echo newer> game.sav");
  await click(page, "Load");
  await says(page, "alert", "Loaded");

  page = await started(await rig.reopen(page));
  assert.deepEqual(await texts(page, "game.sav", "given.txt", "printer.prn"), ["newer\r\n", null, "paper\r\n"]);
  await command(page, "cd empty");
  await onScreen(page, "C:\\EMPTY>");
});

scenario("a disk keeps its writes, and a state that takes it back sets the newer ones aside", async (rig) => {
  let page = await rig.page([countingDisk(rig)]);
  await onScreen(page, "1");
  await click(page, "Save");
  await says(page, "alert", "Saved");
  for (const count of ["2", "3"]) await onScreen((page = await rig.reopen(page)), count);
  await click(page, "Load");
  await onScreen(page, "1");
  await page.evaluate(() => jitdos.machine.restart());
  await onScreen(page, "2");
  await click(page, "Saves");
  await click(page, "Restore");
  await click(page, "Restore them");
  await onScreen(page, "4");
});

scenario("two tabs keep each other's files, and a file that both wrote can be had either way", async (rig) => {
  const one = await rig.page(["command"]);
  const other = await started(await rig.tabBeside(one));
  await command(one, "echo one> one.txt\necho one> both.txt");
  await stored(one);
  await command(other, "echo other> other.txt\necho other> both.txt");
  await says(other, "alert", "another tab");
  await stored(other);
  await command(one, "echo more>> one.txt");
  await says(one, "alert", "another tab");

  const page = await started(await rig.reopen(one));
  assert.deepEqual(await texts(page, "one.txt", "other.txt", "both.txt"), [
    "one\r\nmore\r\n",
    "other\r\n",
    "other\r\n",
  ]);
  await click(page, "Saves");
  await page.getByRole("button", { name: "Restore" }).last().click();
  await click(page, "Restore them");
  await page.getByRole("dialog").waitFor({ state: "hidden" });
  assert.equal(await fileText(page, "both.txt"), "one\r\n");
});

scenario(
  "full storage is told of, the tab asks before it closes, and storing goes on once there is room",
  async (rig) => {
    const page = await rig.page(["command"]);
    await command(page, "echo first> a.txt");
    await stored(page);
    await page.evaluate(() => {
      globalThis.put = IDBObjectStore.prototype.put;
      IDBObjectStore.prototype.put = () => {
        throw new DOMException("full", "QuotaExceededError");
      };
    });
    await command(page, "echo second>> a.txt");
    await says(page, "alert", "storage is full");
    assert.ok(await asksToStay(page));
    await page.evaluate(() => void (IDBObjectStore.prototype.put = globalThis.put));
    assert.equal(await fileText(await started(await rig.reopen(page)), "a.txt"), "first\r\nsecond\r\n");
  },
);

scenario("with storage refused, all of a game's saves can be downloaded, and put back elsewhere", async (rig) => {
  const prepare = () => {
    IDBFactory.prototype.open = () => {
      throw new DOMException("refused", "SecurityError");
    };
  };
  const page = await rig.page(["command"], { prepare });
  await command(page, "echo precious> a.txt");
  await says(page, "alert", "will not store");
  await click(page, "Save");
  await says(page, "alert", "Saved only until the page is closed");
  assert.ok(await asksToStay(page));
  await click(page, "Saves");
  const { name, bytes } = await downloadBy(page, "Download all saves");

  const elsewhere = await started(await rig.open(page.url()));
  await drop(elsewhere, [name, bytes.subarray(0, -1)]);
  await says(elsewhere, "alert", "damaged or cut short");
  await drop(elsewhere, [name, bytes]);
  await click(elsewhere, "Put them back");
  await says(elsewhere, "alert", "The saves are back.");
  assert.equal(await fileText(elsewhere, "a.txt"), "precious\r\n");
  await click(elsewhere, "Load");
  await onScreen(elsewhere, "echo precious");
});

scenario("a page that is updated keeps the files that were made, and starting afresh loses none", async (rig) => {
  const options = ["--with", rig.write("data.txt", "old"), "command"];
  let page = await rig.page(options);
  await command(page, "echo mine> game.sav\necho edited>> data.txt");
  rig.write("data.txt", "new");
  rig.jitdos("--html", "page.html", ...options);
  page = await started(await rig.reopen(page));
  assert.deepEqual(await texts(page, "game.sav", "data.txt"), ["mine\r\n", "new"]);

  const choose = async (...names) => {
    for (const name of ["Saves", ...names]) await page.getByRole("button", { name, exact: true }).first().click();
    await page.getByRole("dialog").waitFor({ state: "hidden" });
    return fileText(page, "game.sav");
  };
  assert.equal(await choose("Start afresh", "Set them aside"), null);
  assert.equal(await choose("Restore", "Restore them"), "mine\r\n");
});

scenario("what a page of version 0.1 has stored opens whole, and only once", async (rig) => {
  const fixture = (name) => readFileSync(`${PROJECT}/tests/cli/version-1/${name}`);
  const given = { "one.txt": "one two ", "two.txt": "fcb ", "subs/empty": "", "dos.com": fixture("dos.com") };
  given["run.bat"] = "@set word=batch\r\n@dos\r\n@if errorlevel 5 echo %word%\r\n";
  Object.entries(given).forEach(([name, contents]) => rig.write(`game/${name}`, contents));
  rig.jitdos("--html", "new.html", "--with", "game", "game/dos.com");
  const old = await rig.open(rig.url(rig.write("page.html", '<link rel="icon" href="data:,">')));
  // These are that version's own steps.
  const storeAsBefore = async ([program, state]) => {
    const hash = program.reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), program.length);
    const file = (name, text) => ({ name, bytes: new TextEncoder().encode(text) });
    const saved = { bytes: new Uint8Array(state), files: [file("out.dat", "one "), file("saves/slot.1", "level 3")] };
    const opening = indexedDB.open("jitdos");
    opening.onupgradeneeded = () => opening.result.createObjectStore("states");
    await new Promise((resolve) => (opening.onsuccess = resolve));
    const transaction = opening.result.transaction("states", "readwrite");
    transaction.objectStore("states").put(saved, `${location.pathname} dos.com ${hash}`);
    opening.result.close();
    await new Promise((resolve) => (transaction.oncomplete = resolve));
  };
  await old.evaluate(storeAsBefore, [[...fixture("dos.com")], [...fixture("dos.state")]]);
  renameSync(`${rig.folder}/new.html`, `${rig.folder}/page.html`);

  let page = await started(await rig.reopen(old));
  assert.equal(await fileText(page, "saves/slot.1"), "level 3");
  page = await started(await rig.reopen(page));
  assert.equal(await fileText(page, "saves/slot.1"), "level 3");
  await click(page, "Saves");
  await page.getByRole("button", { name: "Save to slot 2" }).waitFor();
  assert.equal(await page.getByRole("button", { name: /^Load slot/ }).count(), 1);
  await click(page, "Load slot 1");
  await says(page, "alert", /Loaded|out.dat/i);
  await page.keyboard.press("k");
  await onScreen(page, "two TWO.fcb xms ems SUBS");
});
