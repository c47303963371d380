// The package's entry, which finds the worker, the wasm and the style sheet beside itself.

import { Machine } from "./machine.js";
import { element } from "./player/dom.js";
import { Player } from "./player/player.js";
import { ChangeTracker } from "./storage/tracker.js";

/** @type {typeof import("./index.d.ts").createMachine} */
export function createMachine(options = {}) {
  return startMachine(options);
}

/** @type {typeof import("./index.d.ts").createPlayer} */
export function createPlayer(parent, options = {}) {
  const machine = startMachine(options);
  const player = new Player(parent, machine, new ChangeTracker(machine, options), options);
  if (options.open && options.playerUrl === undefined) player.followAddress();
  player.root.prepend(
    element("link", { rel: "stylesheet", href: new URL("./player/player.css", import.meta.url).href }),
  );
  return player;
}

/** @param {import("./index.d.ts").MachineOptions} options */
function startMachine({ wasmUrl = new URL("./jitdos.wasm", import.meta.url) }) {
  const worker = new Worker(new URL("./worker/worker.js", import.meta.url), { type: "module" });
  return new Machine(worker, download(wasmUrl).then(WebAssembly.compile));
}

/** @param {string | URL} url */
async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${url}: status ${response.status}`);
  return response.arrayBuffer();
}
