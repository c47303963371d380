// What `--html` puts in a page, and that it is the same machine as the command's.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";

import { PROJECT, click, downloadBy, onScreen, printing, says, scenario } from "./rig.js";

const ended = (page) => page.evaluate(() => jitdos.machine.ended());

scenario("a small page shows what the program prints as text, and says how it ended", async (rig) => {
  const page = await rig.page([rig.source(`${printing("Hello\r\n")}mov ax, 4C07h\nint 21h`)]);
  await says(page, "status", "The program has ended, with status 7.");
  assert.match(await page.locator("body").innerText(), /^Hello$/m);
  assert.ok(rig.read("page.html").length < 1_500_000, `${rig.read("page.html").length} bytes`);
});

scenario("output that has scrolled off the screen is still there to read", async (rig) => {
  const page = await rig.page([
    rig.source(`${printing("first\r\n")}mov cx, 40\nagain: ${printing(".\r\n")}loop again\nret`),
  ]);
  await page.getByRole("log").filter({ hasText: "first" }).waitFor();
});

scenario("a backspace takes a character of the output back", async (rig) => {
  const page = await rig.page([rig.source(`${printing("one\r\n\bhelo")}hlt\nhlt\n${printing("\b \b\b \bllo")}ret`)]);
  await ended(page);
  assert.equal(await page.evaluate(() => jitdos.machine.output), "one\nhello");
});

scenario("the most memory that may be asked for runs", async (rig) => {
  await onScreen(await rig.page(["--memory", "1024", rig.source(`${printing("roomy")}ret`)]), "roomy");
});

scenario("a program that cannot go on is said to have failed, and why", async (rig) => {
  await says(await rig.page([rig.source("xor cx, cx\ndiv cx")]), "status", /has failed: divide error.*div cx/);
});

scenario("names, arguments and output stay text", async (rig) => {
  const markup = "<img src=x onerror=alert(1)>";
  const name = rig.write(`${markup}&amp;{{wasm}}.com`, rig.assemble(`${printing(`</script>${markup}`)}ret`));
  const page = await rig.page([name, "</title></script><!--<img>{{wasm}}"]);
  await onScreen(page, `</script>${markup}`);
  await page.getByText(name).waitFor();
  assert.equal(await page.title(), name);
  assert.equal(await page.locator("img").count(), 0);
});

scenario("the picture is the command's, to the pixel, with the keys that were given", async (rig) => {
  for (const demo of ["snake", "tunnel"]) {
    const options = ["--speed", "386", "--seconds", "1", "--keys", "200ms down 200ms left", "--demo", demo];
    rig.jitdos("--headless", "--screenshot", "native.png", ...options);
    const page = await rig.page(options);
    assert.deepEqual(await ended(page), { kind: "stopped" });
    const [native, here] = await page.evaluate(
      async (png) => {
        const image = await createImageBitmap(new Blob([new Uint8Array(png)]));
        const copy = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
        copy.getContext("2d").drawImage(image, 0, 0);
        const pixels = (canvas) => canvas.getContext("2d").getImageData(0, 0, image.width, image.height).data.join();
        return [copy, document.querySelector("canvas")].map(pixels);
      },
      [...rig.read("native.png")],
    );
    assert.ok(native === here, demo);
  }
});

for (const name of ["calls", "dispatch", "patch", "march387"]) {
  scenario(`the workload ${name} runs compiled, and gives its known answer`, async (rig) => {
    const expected = JSON.parse(readFileSync(`${PROJECT}/benches/workloads/expected.json`));
    const page = await rig.page(["--speed", "max", `${PROJECT}/benches/workloads/bin/${name}.com`]);
    await ended(page);
    assert.equal(await page.evaluate(() => jitdos.machine.output), expected[name]);
    const { instructions, compiledInstructions } = await page.evaluate(() => jitdos.machine.stats());
    assert.ok(compiledInstructions > instructions / 2, `${compiledInstructions} of ${instructions}`);
  });
}

scenario("--interp compiles nothing", async (rig) => {
  const page = await rig.page(["--interp", "--speed", "386", "--seconds", "0.2", "--demo", "tunnel"]);
  await ended(page);
  assert.equal((await page.evaluate(() => jitdos.machine.stats())).regions, 0);
});

scenario("files go in with --with, and those that the program wrote can be downloaded", async (rig) => {
  rig.write("data/in.txt", "from a folder\r\n");
  rig.write("data/.secret", "hidden");
  rig.write("elsewhere/note.txt", "beside\r\n");
  rig.write("go.bat", "@echo off\r\ntype note.txt\r\necho %1 %WHO%\r\ncopy data\\in.txt out.txt\r\n");
  const page = await rig.page(["--with", "data", "--with", "elsewhere/note.txt", "--env", "WHO=you", "go.bat", "hi"]);
  await onScreen(page, /beside\s+hi you/);
  await click(page, "Files");
  assert.deepEqual(await downloadBy(page, "Download out.txt"), { name: "out.txt", bytes: rig.read("data/in.txt") });
  assert.deepEqual(await page.evaluate(() => jitdos.machine.writtenFiles()), [{ name: "out.txt", size: 15 }]);
  await assert.rejects(
    page.evaluate(() => jitdos.machine.readFile("data/.secret")),
    /no file/,
  );
});

scenario("a disk boots, and can be downloaded as the guest left it", async (rig) => {
  const writeAndPrint =
    "xor ax, ax\nmov es, ax\nmov ax, 0301h\nmov bx, 7C00h\nmov cx, 2\nxor dx, dx\nint 13h\nmov ax, 0E21h\nint 10h";
  const sector = rig.assemble(`${writeAndPrint}\njmp $\ntimes 510 - ($ - $$) db 0\ndw 0AA55h`);
  const page = await rig.page([rig.write("disk.img", Buffer.concat([sector], 360 << 10))]);
  await onScreen(page, "!");
  await click(page, "Files");
  const { bytes } = await downloadBy(page, "Download disk.img");
  assert.ok(bytes.equals(Buffer.concat([sector, sector], 360 << 10)));
});

scenario("what cannot go into a page is refused, and nothing is written", async (rig) => {
  const program = rig.write("a.com", Buffer.from([0xc3]));
  truncateSync(`${rig.folder}/${rig.write("huge.dat", "")}`, 300 << 20);
  // Each level has two links to the next, so a billion paths lead to the last.
  for (let level = 0; level < 30; level++) {
    mkdirSync(`${rig.folder}/maze/${level}`, { recursive: true });
    for (const link of ["a", "b"]) symlinkSync(`../${level + 1}`, `${rig.folder}/maze/${level}/${link}`);
  }
  mkdirSync(`${rig.folder}/maze/30`);
  for (const [options, status, stderr] of [
    [[rig.write("empty.com", "")], 125, /empty/],
    [["--with", "absent", program], 125, /cannot read absent/],
    [["--with", "huge.dat", program], 125, /the limit is 256 MiB/],
    [["--with", "maze", program], 125, /too many folders/],
    [["--with", rig.write("x/A.COM", "other"), program], 125, /would both be/],
    [["--wav", "a.wav", program], 2, /cannot be used with/],
  ]) {
    assert.throws(() => rig.jitdos("--html", "page.html", ...options), { status, stderr });
  }
  assert.ok(!existsSync(`${rig.folder}/page.html`));
  assert.throws(() => rig.jitdos("--html", rig.write("b.txt", "kept"), "--with", "b.txt", program), {
    stderr: /twice/,
  });
});
