// The script of a page that `--html` or `--player` writes. src/frontend/page puts its parts in the document.

import { Machine } from "./machine.js";
import { Player } from "./player/player.js";
import { ChangeTracker } from "./storage/tracker.js";
import { unpacked } from "./unpack.js";

/**
 * Takes an element's text out of the document.
 * @param {string} id
 */
function takeText(id) {
  const part = document.getElementById(id);
  part?.remove();
  return part?.textContent ?? "";
}

/**
 * Puts byte arrays in place of the references to them.
 * @param {any} value
 * @returns {Promise<any>}
 */
async function withBlobs(value) {
  if (typeof value?.blob === "number") return unpacked(takeText(`blob-${value.blob}`));
  if (value instanceof Object) {
    await Promise.all(Object.keys(value).map(async (key) => (value[key] = await withBlobs(value[key]))));
  }
  return value;
}

async function startPage() {
  // The document has started the worker already, and has given it the wasm.
  const machine = new Machine(/** @type {any} */ (globalThis).worker);
  const { setup, options } = await withBlobs(JSON.parse(takeText("contents")));
  const tracker = new ChangeTracker(machine, { isWholePage: !options.open });
  const loading = options.open ? undefined : machine.load(setup);
  const player = new Player(document.body, machine, tracker, options);
  Object.assign(globalThis, { jitdos: player });
  player.root.classList.add("jitdos-page");
  player.root.addEventListener("named", (event) => (document.title = /** @type {CustomEvent} */ (event).detail));
  // A page in a frame must not take the keyboard from the page around it.
  if (self === top) player.focus();
  // Events that reach nothing else in the page are the player's.
  addEventListener("keydown", (event) => event.target === document.body && event.key !== "Tab" && player.focus());
  for (const type of ["paste", "drop"]) {
    addEventListener(type, (event) => {
      if (event.target instanceof Node && player.root.contains(event.target)) return;
      event.preventDefault();
      player.root.dispatchEvent(new /** @type {typeof Event} */ (event.constructor)(type, event));
    });
  }

  if (loading) return loading.catch((error) => player.report(error));
  player.defaults = setup;
  player.followAddress();
}

startPage();
