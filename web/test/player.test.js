// The page that `--player` writes.

import assert from "node:assert/strict";

import { click, drop, onScreen, printing, says, scenario } from "./rig.js";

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

scenario("a link is read past a full stop and a line break, and is refused with a character changed", async (rig) => {
  const page = await rig.player();
  await drop(page, ["hello.com", rig.assemble(`${printing("from a link")}ret`)]);
  await onScreen(page, "from a link");
  const link = await page.evaluate(() => jitdos.link());
  const place = link.length - 20;
  const [start, end] = [link.slice(0, place), link.slice(place + 1)];
  await page.goto(`${start}${link[place] === "A" ? "B" : "A"}${end}`);
  await says(page, "alert", "damaged");
  await page.goto(`${start}%0A${link[place]}${end}).`);
  await page.getByText("HELLO.COM", { exact: true }).waitFor();
});

scenario("the caption, the address and the link follow another program or a state", async (rig) => {
  const page = await rig.player("#v1.QS5DT00.AQEA_v_D");
  await says(page, "status", "ended");
  await drop(page, ["other.com", rig.assemble(`${printing("other")}jmp $`)]);
  await onScreen(page, "other");
  await page.waitForFunction(() => location.hash === "" && document.title === "other.com");
  const link = await page.evaluate(() => jitdos.link());
  assert.match(link, new RegExp(`#v1.${Buffer.from("OTHER.COM").toString("base64url")}.`));

  await page.goto(link);
  await page.waitForFunction(() => document.title === "OTHER.COM");
  const third = rig.source(`${printing("third")}jmp $`, "third.asm");
  rig.jitdos("--headless", "--speed", "xt", "--seconds", "0.1", "--save-state", "a.state", third);
  await drop(page, ["a.state", rig.read("a.state")]);
  await onScreen(page, "third");
  await page.waitForFunction(() => location.hash === "" && document.title === "third.asm");
  assert.equal(await page.getByRole("button", { name: "Copy link" }).count(), 0);
});

scenario("a wrong file, link or hex is told why, and the running program goes on", async (rig) => {
  const page = await rig.player("#v1.QS5DT00.AQEA_v8");
  await says(page, "alert", "damaged or cut short");
  await drop(page, ["wait.com", rig.assemble(`${printing("still here")}jmp $`)]);
  await onScreen(page, "still here");
  for (const [name, contents, message] of [
    ["<b>photo.jpg", 10, "<b>photo.jpg is not a DOS program"],
    ["game.zip", 10, "game.zip: the archive is damaged"],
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
