// Which game a setup is, so that its saves are found again: also those that version 0.1 stored.

import { answer } from "./database.js";

/** @import * as Api from "../index.d.ts" */

/** Of a large file, only so many pieces of this size are looked at. The machine checks all of it. */
const HASHED_PIECES = 256;
const HASHED_PIECE = 4096;

/**
 * FNV-1a.
 * @param {Uint8Array} bytes
 * @param {number} hash
 */
function hashOf(bytes, hash) {
  for (let index = 0; index < bytes.length; index++) hash = Math.imul(hash ^ bytes[index], 0x01000193);
  return hash;
}

/** @param {Api.Setup} setup */
function filesOf({ program, boot, rom, download, files, disks, cdroms, volumes, swap, state }) {
  const all = [program, boot, rom, download, files, disks, cdroms, volumes, swap, state && { name: "", bytes: state }];
  // The machine says what is wrong with anything else.
  return /** @type {Api.NamedFile[]} */ (all.flat().filter((file) => file?.bytes instanceof Uint8Array));
}

/**
 * A name for a setup's files, in whatever order they come.
 * @param {Api.Setup} setup
 */
function contentsName(setup) {
  let [names, contents] = [0, 0];
  for (const { name, bytes } of filesOf(setup)) {
    const named = hashOf(new TextEncoder().encode(`${name} ${bytes.length}`), 0x811c9dc5);
    const step = Math.max(HASHED_PIECE, Math.ceil(bytes.length / HASHED_PIECES));
    let hash = named;
    for (let at = 0; at < bytes.length; at += step) hash = hashOf(bytes.subarray(at, at + HASHED_PIECE), hash);
    names = (names + named) >>> 0;
    contents = (contents + hash) >>> 0;
  }
  return `${names.toString(36)}-${contents.toString(36)}`;
}

/**
 * The names by which a game is known. A page of one game is known by its address first, so that its saves outlast an
 * update, and by its files next, so that they outlast a move.
 * @param {Api.Setup} setup
 * @param {boolean} isWholePage
 */
export function aliasesOf(setup, isWholePage) {
  const contents = contentsName(setup);
  return isWholePage ? [`${location.pathname} ${filesOf(setup)[0]?.name}`, contents] : [contents];
}

/**
 * What version 0.1's Save has stored for this setup at this address, and is not yet the game's.
 * @param {IDBObjectStore} games
 * @param {IDBObjectStore} oldStates
 * @param {string} game
 * @param {Api.Setup} setup
 * @returns {Promise<(Api.SavedState & { key: string })[]>}
 */
export async function oldSavesOf(games, oldStates, game, setup) {
  const start = `${location.pathname} `;
  const keys = await answer(oldStates.getAllKeys(IDBKeyRange.bound(start, `${start}\uffff`)));
  if (keys.length === 0) return [];
  const ending = (bytes = /** @type {Uint8Array} */ (new Uint8Array())) =>
    ` ${hashOf(bytes.subarray(0, 1 << 16), bytes.length)}`;
  const programs = [setup.program ?? setup.boot ?? setup.download ?? []].flat();
  // The key has the program's name. With a state that is the state's own, which only the machine can read.
  const endings = programs.map(({ name, bytes }) => (setup.state ? "" : ` ${name.split("/").pop()}`) + ending(bytes));
  if (programs.length === 0) endings.push(ending(setup.state));
  const saves = [];
  for (const key of keys.map(String).filter((key) => endings.some((end) => key.endsWith(end)))) {
    if (await answer(games.get([game, "migrated", key]))) continue;
    saves.push({ ...(await answer(oldStates.get(key))), key });
  }
  return saves;
}
