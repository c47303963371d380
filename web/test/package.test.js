// What `npm pack` makes, served by a plain static host to a site that embeds it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { PROJECT, drop, onScreen, printing, scenario, zipOf } from "./rig.js";

const TYPES = { js: "text/javascript", css: "text/css", html: "text/html" };

async function withSite(rig, body, page = "site.html") {
  const options = { cwd: `${PROJECT}/web`, encoding: "utf8" };
  const packed = execFileSync("npm", ["pack", "--silent", "--pack-destination", rig.folder], options).trim();
  execFileSync("tar", ["xf", packed], { cwd: rig.folder });
  const entry = JSON.parse(rig.read("package/package.json")).exports["."].default;
  const map = JSON.stringify({ imports: { jitdos: `/package/${entry}` } });
  rig.write(
    "site.html",
    `<link rel="icon" href="data:,"><script type="importmap">${map}</script><input><div style="width: 400px"></div>`,
  );
  const server = createServer(({ url }, response) => {
    response.setHeader("Content-Type", TYPES[url.split(".").pop()] ?? "application/octet-stream").end(rig.read(url));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    await body(await rig.open(`http://127.0.0.1:${server.address().port}/${page}`));
  } finally {
    server.close();
  }
}

scenario("a site runs a program with no screen, and reads its output and files", (rig) =>
  withSite(rig, async (page) => {
    const outcome = await page.evaluate(async () => {
      const machine = (await import("jitdos")).createMachine();
      const file = (name, text) => ({ name, bytes: new TextEncoder().encode(text) });
      const refusal = (setup) => machine.load(setup).catch((error) => error.message);
      const program = file("go.bat", "@type d:\\in.txt\r\n@echo %1> out.txt");
      const refusals = [await refusal({ program, cpu: "z80" }), await refusal({ program, files: [file("../a", "")] })];
      await machine.load({ program, files: [file("D:in.txt", "given")], arguments: "written" });
      const state = await machine.ended();
      const written = new TextDecoder().decode(await machine.readFile("OUT.TXT"));
      machine.destroy();
      return { state, output: machine.output, written, refusals: [...refusals, await refusal({ program })] };
    });
    assert.match(outcome.refusals.join("\n"), /z80.*\n.*not the name of a file.*\n.*destroyed/);
    assert.deepEqual(outcome.state, { kind: "exited", status: 0 });
    assert.deepEqual([outcome.output, outcome.written], ["given", "written\r\n"]);
  }),
);

scenario("a site's player fills its element, and takes only the keys that are meant for it", (rig) =>
  withSite(rig, async (page) => {
    const bytes = [...rig.assemble(`${printing("ready ")}again: mov ah, 1\nint 21h\njmp again`)];
    await page.evaluate(async (bytes) => {
      const player = (await import("jitdos")).createPlayer(document.querySelector("div"));
      await player.load({ program: { name: "ECHO.COM", bytes: new Uint8Array(bytes) } });
    }, bytes);
    await onScreen(page, "ready");
    await page.waitForFunction(() => document.querySelector("canvas").clientWidth === 400);
    await page.locator("body > input").press("a");
    await page.locator(".jitdos-screen").press("b");
    await onScreen(page, "ready b");
    assert.equal(await page.locator("body > input").inputValue(), "a");
  }),
);

scenario("the manual's example works as it is written", async (rig) => {
  const [, example] = /```html\n(.*?)```/s.exec(readFileSync(`${PROJECT}/docs/browser.md`, "utf8"));
  rig.write("example.html", example);
  rig.write("favicon.ico", "");
  rig.write("game.zip", zipOf({ "GAME.COM": rig.assemble(`${printing("embedded")}jmp $`) }));
  await withSite(rig, (page) => onScreen(page, "embedded"), "example.html");
});

scenario("a link from a site's player leads to a player that plays it", (rig) => {
  const script =
    'import { createPlayer } from "/package/src/index.js"; window.jitdos = createPlayer(document.body, { open: true });';
  rig.write("open.html", `<link rel="icon" href="data:,"><body><script type="module">${script}</script>`);
  const test = async (page) => {
    await page.locator(".jitdos").waitFor();
    await drop(page, ["a.com", rig.assemble(`${printing("linked")}ret`)]);
    await onScreen(page, "linked");
    await onScreen(await rig.open(await page.evaluate(() => jitdos.link())), "linked");
  };
  return withSite(rig, test, "open.html");
});
