// The script of a page that `--html` or `--player` writes. src/frontend/page puts its parts in the document.

import { Machine } from "./machine.js";
import { Player } from "./player/player.js";

/**
 * The bytes that an element holds, deflated and in base64.
 * @param {string} id
 */
function unpacked(id) {
  const part = /** @type {HTMLElement} */ (document.getElementById(id));
  const text = atob(part.textContent ?? "");
  part.remove();
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  const stream = /** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(
    new DecompressionStream("deflate"),
  );
  return new Response(stream, { headers: { "Content-Type": "application/wasm" } });
}

/** @param {string} id */
function textOf(id) {
  return document.getElementById(id)?.textContent ?? "";
}

/**
 * Puts byte arrays in place of the references to them.
 * @param {any} value
 * @returns {Promise<any>}
 */
async function withBlobs(value) {
  if (typeof value?.blob === "number") return new Uint8Array(await unpacked(`blob-${value.blob}`).arrayBuffer());
  if (value instanceof Object) {
    await Promise.all(Object.keys(value).map(async (key) => (value[key] = await withBlobs(value[key]))));
  }
  return value;
}

async function startPage() {
  const worker = new Worker(URL.createObjectURL(new Blob([textOf("worker")], { type: "text/javascript" })));
  const module = (async () => WebAssembly.compileStreaming(unpacked("wasm")))();
  const { setup, options } = await withBlobs(JSON.parse(textOf("contents")));
  const player = new Player(document.body, new Machine(worker, module), options);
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
  if (!options.open) return player.load(setup).catch(ignore);
  player.defaults = setup;
  const follow = () => location.hash.length > 1 && player.openLink(location.hash).catch(ignore);
  addEventListener("hashchange", follow);
  follow();
}

startPage();
