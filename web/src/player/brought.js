// The files that a visitor drops or chooses.

import { isArchive } from "../storage/archive.js";
import { element, sizeText } from "./dom.js";

/** @typedef {{ name: string, file: File }} Brought The name has the folders that lead to it. */

/** The same limits as the command's for a page. */
const MOST_BYTES = 256 << 20;
const MOST_FILES = 4000;
const STATE_MAGIC = "jitdos state";

/** @param {Blob} file */
export async function isStateFile(file) {
  return (await file.slice(1, 1 + STATE_MAGIC.length).text()) === STATE_MAGIC;
}

/**
 * Whether a file is a state, or all of a game's saves.
 * @param {Blob} file
 */
export async function isSaved(file) {
  return (await isStateFile(file)) || isArchive(file);
}

/**
 * The files of a file field. A folder that is chosen stands for what is in it.
 * @param {HTMLInputElement} field
 * @returns {Brought[]}
 */
export function takeChosen(field) {
  const named = (/** @type {File} */ file) => file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
  const brought = [...(field.files ?? [])].map((file) => ({ name: named(file), file }));
  field.value = "";
  return brought;
}

/**
 * Has the browser ask for files. It never resolves if the visitor chooses none.
 * @param {Record<string, string>} attributes Those of a file field.
 * @returns {Promise<Brought[]>}
 */
export function chooseFiles(attributes) {
  // Safari forgets a field that is not in the document.
  const field = document.body.appendChild(element("input", { type: "file", hidden: "", ...attributes }));
  field.addEventListener("cancel", () => field.remove());
  return new Promise((resolve) => {
    field.addEventListener("change", () => {
      resolve(takeChosen(field));
      field.remove();
    });
    field.click();
  });
}

/** @param {Brought[]} brought */
export async function readBrought(brought) {
  const total = brought.reduce((sum, { file }) => sum + file.size, 0);
  const what = brought.length === 1 ? `${brought[0].name} is` : "the files are";
  if (total > MOST_BYTES)
    throw new Error(`${what} too large: ${sizeText(total)}, and the limit is ${sizeText(MOST_BYTES)}`);
  if (brought.length > MOST_FILES) throw new Error(`there are too many files: the limit is ${MOST_FILES}`);
  const read = async (/** @type {Brought} */ { name, file }) => {
    const buffer = await file.arrayBuffer().catch((cause) => {
      throw new Error(`${name} cannot be read: it may have been moved or changed`, { cause });
    });
    return { name, bytes: new Uint8Array(buffer) };
  };
  return Promise.all(brought.map(read));
}

/**
 * A folder that comes alone stands for what is in it. This must be called during the event.
 * @param {DataTransfer} dropped
 * @returns {Promise<Brought[]>}
 */
export async function takeDropped(dropped) {
  const items = [...dropped.items].filter(({ kind }) => kind === "file");
  const entries = items.flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return [...dropped.files].map((file) => ({ name: file.name, file }));
  // Chromium lets a page at file:// read a folder through its handle, and not through its entry.
  const handles = items.map((item) => isSecureContext && /** @type {any} */ (item).getAsFileSystemHandle?.());
  try {
    const found = await Promise.all(handles);
    const top = found.every(Boolean) ? found.map(nodeOfHandle) : entries.map(nodeOfEntry);
    return await filesUnder(top.length === 1 ? await top[0].children() : top, "", []);
  } catch (cause) {
    throw new Error("this browser will not read a dropped folder here: use Choose a folder, or drop a ZIP", { cause });
  }
}

/** @typedef {{ name: string, isFolder: boolean, file(): Promise<File>, children(): Promise<DroppedNode[]> }} DroppedNode */

/**
 * @param {any} handle A `FileSystemHandle`.
 * @returns {DroppedNode}
 */
function nodeOfHandle(handle) {
  async function children() {
    const nodes = [];
    for await (const child of handle.values()) if (nodes.push(nodeOfHandle(child)) > MOST_FILES) break;
    return nodes;
  }
  return { name: handle.name, isFolder: handle.kind === "directory", file: () => handle.getFile(), children };
}

/**
 * @param {FileSystemEntry} entry
 * @returns {DroppedNode}
 */
function nodeOfEntry(entry) {
  async function children() {
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    const nodes = [];
    // They come in batches.
    for (;;) {
      const batch = await new Promise((...ends) => reader.readEntries(...ends));
      if (batch.length === 0 || nodes.length > MOST_FILES) return nodes;
      nodes.push(...batch.map(nodeOfEntry));
    }
  }
  const file = () => new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends));
  return { name: entry.name, isFolder: entry.isDirectory, file, children };
}

/**
 * Adds to `found`, and stops once there are too many.
 * @param {DroppedNode[]} nodes
 * @param {string} folder
 * @param {Brought[]} found
 */
async function filesUnder(nodes, folder, found) {
  for (const node of nodes) {
    if (found.length > MOST_FILES) break;
    if (node.isFolder) await filesUnder(await node.children(), `${folder}${node.name}/`, found);
    else found.push({ name: folder + node.name, file: await node.file() });
  }
  return found;
}
