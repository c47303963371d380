// Opening what people download: ZIPs, folders, several programs, disk images and cards.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { IS_FIREFOX } from "./browser.js";
import { PROJECT, click, command, drop, fileText, onScreen, printing, says, scenario, started, zipOf } from "./rig.js";

/** Shows a file that it finds only in its own folder, and counts its runs in another. */
const GAME = "@echo off\r\ntype data.txt\r\necho x%1>> runs.txt\r\ntype runs.txt\r\n";
const FILES = { "KEEN/GO.BAT": GAME, "KEEN/data.txt": "level one\r\n", "KEEN/SETUP.BAT": "@echo setting up" };

/** A floppy that prints a letter, waits for a key, and boots whichever disk is then in the drive. */
function floppy(rig, letter) {
  const code = `mov ax, 0E00h + '${letter}'\nint 10h\nxor ax, ax\nint 16h\nint 19h\ntimes 200 db 90h`;
  return Buffer.concat([rig.assemble(`${code}\ntimes 510 - ($ - $$) db 0\ndw 0AA55h`)], 360 << 10);
}

scenario("a dropped ZIP starts its game in its own folder, and has its saves the next time", async (rig) => {
  const zip = ["keen.zip", zipOf({ ...FILES, "__MACOSX/KEEN/._GO.BAT": "clutter" })];
  let page = await rig.player();
  await drop(page, zip);
  await onScreen(page, /level one\s+x\s*$/);
  page = await rig.reopen(page);
  await page.locator(".jitdos").waitFor();
  await drop(page, zip);
  await onScreen(page, /level one\s+x\s+x/);
});

scenario("--html takes a ZIP or a folder, with a conf, a program's name and arguments", async (rig) => {
  await onScreen(await rig.page([rig.write("keen.zip", zipOf(FILES)), "go", "tra"]), /level one\s+xtra/);
  Object.entries(FILES).forEach(([name, contents]) => rig.write(`folder/${name}`, contents));
  rig.write("folder/dosbox.conf", "[cpu]\ncycles=1500\n[autoexec]\nmount e KEEN\ne:\ngo conf\n");
  const page = await rig.page(["folder"]);
  await onScreen(page, /level one\s+xconf/);
  assert.equal(await page.getByLabel("Speed").inputValue(), "1500");
  rig.write("folder/dosbox.conf", "[autoexec]\nmount c ..\nc:\ngo\n");
  assert.throws(() => rig.jitdos("--html", "page.html", "folder"), { status: 125, stderr: /is refused/ });
});

scenario("several programs are listed in order, take arguments, and share one drive with a prompt", async (rig) => {
  const page = await rig.player();
  const tools = { "masm.bat": "@copy %1.asm %1.obj", "SETUP.BAT": "", "LINK.BAT": "@type %1.obj", "a.asm": "source" };
  await drop(page, ...Object.entries({ ...tools, "__MACOSX/._masm.bat": "", "._LINK.BAT": "" }));
  await page.getByText("Which one is to run?").waitFor();
  await page.getByRole("button", { name: "DOS prompt" }).waitFor();
  const choices = await page.locator(".jitdos-choices button").allTextContents();
  assert.deepEqual(choices, ["LINK.BAT", "masm.bat", "SETUP.BAT", "DOS prompt"]);
  await page.getByLabel("Arguments").fill("a");
  await click(page, "masm.bat");
  await says(page, "status", "ended");
  await click(page, "Programs");
  await page.getByLabel("Arguments").fill("a");
  await click(page, "LINK.BAT");
  await onScreen(page, "source");
  await click(page, "Programs");
  await click(page, "DOS prompt");
  await onScreen(page, "C:\\>");
  await command(page, "dir /b *.obj");
  await onScreen(page, "A.OBJ");
});

scenario("a forgotten file or program can be added to the drive", async (rig) => {
  const page = await rig.player();
  await drop(page, ["keen.zip", zipOf({ "KEEN/GO.BAT": GAME, "README.TXT": "" })]);
  await says(page, "status", "ended");
  await drop(page, ["DATA.TXT", "forgotten"]);
  await click(page, "Start the program again");
  await onScreen(page, "forgotten");
  await drop(page, ["tool.com", rig.assemble(`${printing("tool")}ret`)]);
  await click(page, "Add it to that of GO.BAT instead");
  await says(page, "alert", "tool.com is now on the drive");
  assert.match(await fileText(page, "keen/tool.com"), /tool/);
});

scenario("a folder can be chosen, or dropped on a page at file://", async (rig) => {
  Object.entries(FILES).forEach(([name, contents]) => rig.write(`My Games/${name}`, contents));
  const [page, folder] = [await rig.player(), `${rig.folder}/My Games`];
  // Firefox has no way for a test to give it a folder, so there the page is handed the files as a folder's.
  if (IS_FIREFOX) {
    await drop(page, ...Object.entries(FILES));
    return onScreen(page, "level one");
  }
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click(page, "Choose a folder")]);
  await chooser.setFiles(folder);
  await onScreen(page, /level one\s+x\s*$/);
  const tools = await page.context().newCDPSession(page);
  for (const type of ["dragEnter", "dragOver", "drop"]) {
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    await tools.send("Input.dispatchDragEvent", { type, x: 600, y: 300, data });
  }
  await onScreen(page, /level one\s+x\s+x/);
});

scenario("further floppies take turns in the drive, dropped or given with --swap", async (rig) => {
  const disks = ["1", "2"].map((number) => [rig.write(`disk${number}.img`, floppy(rig, number)), floppy(rig, number)]);
  const player = await rig.player();
  await drop(player, ...disks.toReversed());
  for (const page of [await started(player), await rig.page(["--swap", "disk2.img", "disk1.img"])]) {
    await onScreen(page, "1");
    await click(page, "Swap disk");
    await says(page, "alert", "disk2.img (2 of 2)");
    await page.evaluate(() => jitdos.machine.type("k"));
    await onScreen(page, "2");
  }
});

scenario("a picture of a card of version 1 plays", async (rig) => {
  const page = await rig.player();
  for (const name of ["v1.png", "v1-link.png", "v1-photo.jpg"]) {
    await drop(page, ["wait.com", rig.assemble(`${printing("waiting")}jmp $`)]);
    await onScreen(page, "waiting");
    await drop(page, [name, readFileSync(`${PROJECT}/tests/cards/${name}`)]);
    await says(page, "status", "status 7");
  }
});
