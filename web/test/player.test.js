// The page that `--player` writes.

import assert from "node:assert/strict";

import { click, onScreen, printing, says, scenario } from "./rig.js";

/** Drops files, each given as its name and either its bytes or its size. */
async function drop(page, ...files) {
  const dataTransfer = await page.evaluateHandle(
    (files) => {
      const transfer = new DataTransfer();
      for (const [name, contents] of files) transfer.items.add(new File([new Uint8Array(contents)], name));
      return transfer;
    },
    files.map(([name, contents]) => [name, typeof contents === "number" ? contents : [...contents]]),
  );
  await page.dispatchEvent("body", "drop", { dataTransfer });
}

scenario("a dropped program runs, and its copied link plays it again", async (rig) => {
  const page = await rig.player();
  await drop(page, ["hello.com", rig.assemble(`${printing("dropped")}ret`)]);
  await onScreen(page, "dropped");
  await click(page, "Copy link");
  await says(page, "alert", "copied");
  const link = await page.evaluate(() => navigator.clipboard.readText());
  assert.ok(link.startsWith(`${rig.url("player.html")}#v1.`), link);
  const linked = await rig.open(link);
  await onScreen(linked, "dropped");
  assert.equal(await linked.title(), "HELLO.COM");
});

scenario("a link of version 1 plays, also when only the address changes", async (rig) => {
  const page = await rig.player();
  await page.goto(`${page.url()}#v1.QS5DT00.AQEA_v_D`);
  await says(page, "status", "The program has ended.");
});

scenario("hex runs, whether it is pasted on the page or into the field", async (rig) => {
  const page = await rig.player();
  await page.evaluate(() => navigator.clipboard.writeText("0xB8, 0x07, 0x4C,\r\n0xCD, 0x21"));
  await page.keyboard.press("Control+V");
  await says(page, "status", "status 7");
  await click(page, "Open");
  await page.getByLabel("Hex, or a link").fill("b8094c cd21");
  await click(page, "Run");
  await says(page, "status", "status 9");
});

scenario("of several programs the visitor chooses one, which finds the others on its drive", async (rig) => {
  const page = await rig.player();
  await page.locator("input[type=file]").setInputFiles([
    { name: "GO.BAT", mimeType: "text/plain", buffer: Buffer.from("other") },
    { name: "other.com", mimeType: "text/plain", buffer: rig.assemble(`${printing("found")}ret`) },
  ]);
  await click(page, "GO.BAT");
  await onScreen(page, "found");
});

scenario("a wrong file, link or hex is told why, and the running program goes on", async (rig) => {
  const page = await rig.player("#v1.QS5DT00.AQEA_v8");
  await says(page, "alert", "damaged or cut short");
  await drop(page, ["wait.com", rig.assemble(`${printing("still here")}jmp $`)]);
  await onScreen(page, "still here");
  for (const [name, contents, message] of [
    ["<b>photo.jpg", 10, "<b>photo.jpg is not a DOS program"],
    ["game.zip", 10, "unpack it"],
    ["empty.com", 0, "empty.com: the file is empty"],
    ["big.com", 70_000, /big.com: too large.*at most 65\d+ bytes/],
    ["linux.exe", Buffer.from("\x7fELF"), "an ELF executable"],
    ["odd.img", 1000, "odd.img: "],
    ["huge.img", 257 << 20, "huge.img is too large: 257 MiB, and the limit is 256 MiB"],
  ]) {
    await drop(page, [name, contents]);
    await says(page, "alert", message);
  }
  await click(page, "Open");
  await page.getByLabel("Hex, or a link").fill("B8 0");
  await click(page, "Run");
  await says(page, "alert", "odd number of digits");
  assert.deepEqual(await page.evaluate(() => jitdos.machine.state), { kind: "running" });
});
