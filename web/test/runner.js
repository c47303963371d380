#!/usr/bin/env node
// Cargo's runner for tests that are built for wasm32-unknown-unknown. It runs one in Chromium, with the page's own
// imports for compiled regions. The other end is jit/tests/browser/mod.rs.

import { readFileSync, readdirSync } from "node:fs";

import { launchBrowser } from "./browser.js";

/** How many of the last lines that were printed are shown. */
const LINES_SHOWN = 20;

const ANSWERS = {
  variable: (name) => process.env[name],
  read: (path) => readFileSync(path),
  list: (folder) => readdirSync(folder).join("\n"),
  test: () => readFileSync(process.argv[2]),
  regions: () => readFileSync(new URL("../src/worker/regions.js", import.meta.url)),
};

/** Runs in a worker, where requests can be synchronous. */
async function runTest(origin) {
  const { regionImports } = await import(`${origin}/regions`);
  const lines = [];
  let [answer, installed] = [null, 0];
  const bytes = (address, length) => new Uint8Array(exports.memory.buffer, address >>> 0, length);
  const runner = {
    request(address, length) {
      const [, verb, subject] = /^(\w+) (.*)/s.exec(new TextDecoder().decode(bytes(address, length)));
      if (verb === "print") return (lines.push(subject), -1);
      const request = Object.assign(new XMLHttpRequest(), { responseType: "arraybuffer" });
      request.open("GET", `${origin}/${verb}?${encodeURIComponent(subject)}`, false);
      request.send();
      answer = new Uint8Array(request.response);
      return request.status === 200 ? answer.length : -1;
    },
    copy_answer: (address) => bytes(address, answer.length).set(answer),
  };
  const { install, release } = regionImports(() => exports);
  const regions = { release, install: (...operands) => (installed++, install(...operands)) };
  const module = await WebAssembly.compile(await (await fetch(`${origin}/test`)).arrayBuffer());
  const { exports } = new WebAssembly.Instance(module, { runner, regions });
  try {
    exports.print_panics();
    const passed = exports.main(0, 0) === 0;
    return { lines, installed, passed };
  } catch (error) {
    return { lines: [...lines, error.stack], installed, passed: false };
  }
}

const browser = await launchBrowser();
const page = await browser.newPage();
page.on("console", (message) => message.text().includes("404") || console.error(message.text().split("\n")[0]));
// Every request is answered here, so the address is never opened.
await page.route("**/*", (route) => {
  const { pathname, search } = new URL(route.request().url());
  if (pathname === "/") return route.fulfill({ contentType: "text/html", body: "" });
  const body = ANSWERS[pathname.slice(1)]?.(decodeURIComponent(search.slice(1)));
  return route.fulfill({ status: body === undefined ? 404 : 200, contentType: "text/javascript", body });
});
await page.goto("http://localhost/");
const outcome = page.evaluate((source) => {
  const script = `(${source})("${location.origin}").then(postMessage, reportError)`;
  const worker = new Worker(URL.createObjectURL(new Blob([script])));
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => resolve(data);
    worker.onerror = ({ message }) => reject(new Error(message));
  });
}, String(runTest));
const { lines, installed, passed } = await outcome.finally(() => browser.close());
console.log(lines.slice(passed ? -4 : -LINES_SHOWN).join("\n"));
console.log(`${passed ? "passed" : "FAILED"}, with ${installed} regions compiled to WebAssembly`);
process.exitCode = passed && installed > 0 ? 0 : 1;
