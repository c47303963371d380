// All of a game's saves as one file: a line that names the format, a line of JSON, and the bytes that it lists.

import { joined } from "./database.js";

/** @import { NamedFile } from "../index.d.ts" */
/** @import { FullSlot } from "./slots.js" */
/** @typedef {{ name: string, aliases: string[], journals: NamedFile[], slots: FullSlot[] }} Archive */

const ARCHIVE_MAGIC = "jitdos saves ";
const ARCHIVE_VERSION = 1;

/** @param {Blob} file */
export async function isArchive(file) {
  return (await file.slice(0, ARCHIVE_MAGIC.length).text()) === ARCHIVE_MAGIC;
}

/** @param {Archive} archive */
export function packArchive({ name, aliases, journals, slots }) {
  const index = {
    name,
    aliases,
    journals: journals.map(({ name, bytes }) => ({ name, size: bytes.length })),
    slots: slots.map(({ time, picture, bytes }) => ({ time, picture, size: bytes.length })),
  };
  const head = new TextEncoder().encode(`${ARCHIVE_MAGIC}${ARCHIVE_VERSION}\n${JSON.stringify(index)}\n`);
  return joined([head, ...[...journals, ...slots].map(({ bytes }) => bytes)]);
}

/**
 * The file may come from anyone. Journals and states have checksums of their own, which the machine tests.
 * @param {Uint8Array} file
 * @returns {Archive}
 */
export function unpackArchive(file) {
  let offset = 0;
  const take = (/** @type {number} */ size) => {
    if (!Number.isInteger(size) || size < 0 || offset + size > file.length) throw new RangeError();
    return file.slice(offset, (offset += size));
  };
  const line = () => new TextDecoder().decode(take(file.indexOf(10, offset) + 1 - offset));
  const version = Number(line().slice(ARCHIVE_MAGIC.length));
  if (version > ARCHIVE_VERSION) throw new Error(`it is in version ${version} of the format, and needs a newer jitdos`);
  try {
    const { name, aliases, journals, slots } = JSON.parse(line());
    return {
      name: String(name),
      aliases: aliases.map(String),
      journals: journals.map((/** @type {any} */ { name, size }) => ({ name: String(name), bytes: take(size) })),
      slots: slots.map((/** @type {any} */ { time, picture, size }) => ({
        time: Number(time) || 0,
        // Any other address would have the page ask the network for it.
        picture: /^data:image\/(png|jpeg);base64,/.test(picture) ? String(picture) : "",
        bytes: take(size),
      })),
    };
  } catch (cause) {
    throw new Error("it is damaged or cut short", { cause });
  }
}
