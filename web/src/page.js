// The script of a page that `--html` or `--player` writes. src/frontend/page puts its parts in the document.

import { Machine } from "./machine.js";
import { Player } from "./player/player.js";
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
  const loading = options.open ? undefined : machine.load(setup);
  // This lets the request go first, so that the PC starts while the player is laid out.
  await null;
  const player = new Player(document.body, machine, options);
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

  // The player has shown what is wrong.
  const ignore = () => {};
  if (loading) return player.present(setup, loading).catch(ignore);
  player.defaults = setup;
  const follow = () => location.hash.length > 1 && player.openLink(location.hash).catch(ignore);
  addEventListener("hashchange", follow);
  follow();
}

startPage();
