// The ways in which a visitor brings a program: dropped or chosen files, pasted hex, and links.

import { button, element, sizeText } from "./dom.js";
import { isStateFile } from "./saves.js";

/** @import * as Api from "../index.d.ts" */
/** @typedef {{ name: string, file: File }} Brought */

/** The same limits as the command's for a page. */
const MOST_BYTES = 256 << 20;
const MOST_FILES = 4000;
/** Far more than the hex of the largest .COM file. */
const MOST_PASTED = 2 << 20;
const PROGRAM_NAME = /\.(com|exe|bat)$/i;
const IMAGE_NAME = /\.(img|ima|iso|bin|vfd|flp|dsk|hdd|raw|mbr)$/i;
const OPENABLE = "a DOS program (.com, .exe or .bat) or a disk image";

export class Opener {
  #picker = element("input", { type: "file", multiple: "", hidden: "" });
  #pasted = element("textarea", {
    rows: "3",
    spellcheck: "false",
    placeholder: "B0 13 CD 10 …",
    "aria-label": "Hex, or a link",
  });
  #choices = element("p");
  root = element(
    "div",
    { class: "jitdos-opener" },
    element("p", {}, `Drop ${OPENABLE} here, with any files that it needs.`),
    element(
      "p",
      {},
      button("Choose files", () => this.#picker.click()),
      this.#picker,
    ),
    this.#choices,
    element("p", {}, "Or paste a program's bytes in hex, or a link:"),
    this.#pasted,
    element(
      "p",
      {},
      button("Run", () => this.openText(this.#pasted.value)),
    ),
  );
  #machine;
  #load;
  #report;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {(setup: Api.Setup) => Promise<void>} load
   * @param {(error: Error) => void} report
   */
  constructor(machine, load, report) {
    this.#machine = machine;
    this.#load = load;
    this.#report = report;
    this.#picker.addEventListener("change", () => {
      const files = [...(this.#picker.files ?? [])].map((file) => ({ name: file.name, file }));
      this.#picker.value = "";
      this.#openFiles(files).catch(report);
    });
  }

  /** @param {string} text Hex, or a link. */
  openText(text) {
    const open = async () => {
      if (text.length > MOST_PASTED) throw new Error(`that is too much text: the limit is ${sizeText(MOST_PASTED)}`);
      const isLink = /^\s*(\S*#v\d+\.|https?:|file:)/.test(text);
      const program = await this.#machine.ask(isLink ? "decodeLink" : "parseHex", text);
      await this.#load({ program });
    };
    return open().catch(this.#report);
  }

  /** @param {DataTransfer} dropped */
  openDropped(dropped) {
    // The items can be read only during the event.
    const entries = [...dropped.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
    const files = [...dropped.files].map((file) => ({ name: file.name, file }));
    if (files.length === 0) return this.openText(dropped.getData("text/plain"));
    const open = async () => {
      if (!entries.some((entry) => entry.isDirectory)) return this.#openFiles(files);
      // A lone folder becomes the drive.
      return this.#openFiles(await filesUnder(entries.length === 1 ? await childrenOf(entries[0]) : entries, "", []));
    };
    return open().catch(this.#report);
  }

  /** @param {Brought[]} brought */
  async #openFiles(brought) {
    const total = brought.reduce((sum, { file }) => sum + file.size, 0);
    const what = brought.length === 1 ? `${brought[0].name} is` : "the files are";
    if (total > MOST_BYTES)
      throw new Error(`${what} too large: ${sizeText(total)}, and the limit is ${sizeText(MOST_BYTES)}`);
    if (brought.length > MOST_FILES) throw new Error(`there are too many files: the limit is ${MOST_FILES}`);
    const named = (/** @type {RegExp} */ pattern) => brought.filter(({ name }) => pattern.test(name));
    const states = await Promise.all(brought.map(({ file }) => isStateFile(file)));
    if (states.includes(true) && named(PROGRAM_NAME).length === 0)
      return this.#openState(brought, states.indexOf(true));
    const candidates = [PROGRAM_NAME, IMAGE_NAME].map(named).find((found) => found.length > 0) ?? [];
    if (candidates.length === 0) throw new Error(refusal(brought));
    const run = async (/** @type {Brought} */ chosen) => {
      const files = await Promise.all(brought.filter((other) => other !== chosen).map(readBrought));
      await this.#load({ program: await readBrought(chosen), files });
    };
    this.#choices.replaceChildren();
    if (candidates.length === 1) return run(candidates[0]);
    const buttons = candidates.map((chosen) => button(chosen.name, () => run(chosen).catch(this.#report)));
    this.#choices.append("Which one is to run? ", ...buttons);
    this.root.hidden = false;
  }

  /**
   * A state that comes alone goes on with the files of the program that is loaded.
   * @param {Brought[]} brought
   * @param {number} index
   */
  async #openState(brought, index) {
    const files = await Promise.all(brought.map(readBrought));
    const [{ name, bytes }] = files.splice(index, 1);
    const disks = files.filter(({ name }) => IMAGE_NAME.test(name));
    const setup = { state: bytes, disks, files: files.filter((file) => !disks.includes(file)) };
    const isAlone = files.length === 0 && this.#machine.state.kind !== "empty";
    await (isAlone ? this.#machine.loadState({ bytes }) : this.#load(setup)).catch(({ message }) => {
      throw new Error(`${name}: ${message}`);
    });
    this.root.hidden = true;
  }
}

/** @param {Brought[]} brought */
function refusal(brought) {
  if (brought.length !== 1) return `none of the files is ${OPENABLE}`;
  const { name } = brought[0];
  if (/\.(zip|7z|rar|gz)$/i.test(name)) return `${name} is an archive: unpack it, and drop its files`;
  if (/\.(n?asm|fasm|s)$/i.test(name)) return `${name} is assembly source: assemble it first`;
  return `${name} is not ${OPENABLE}`;
}

/** @param {Brought} brought */
async function readBrought({ name, file }) {
  return { name, bytes: new Uint8Array(await file.arrayBuffer()) };
}

/**
 * Adds to `found`, and stops once there are too many.
 * @param {FileSystemEntry[]} entries
 * @param {string} folder
 * @param {Brought[]} found
 */
async function filesUnder(entries, folder, found) {
  for (const entry of entries) {
    if (found.length > MOST_FILES) break;
    if (entry.isDirectory) {
      await filesUnder(await childrenOf(entry), `${folder}${entry.name}/`, found);
    } else {
      const file = await new Promise((...ends) => /** @type {FileSystemFileEntry} */ (entry).file(...ends));
      found.push({ name: folder + entry.name, file });
    }
  }
  return found;
}

/** @param {FileSystemEntry} folder */
async function childrenOf(folder) {
  const reader = /** @type {FileSystemDirectoryEntry} */ (folder).createReader();
  /** @type {FileSystemEntry[]} */
  const children = [];
  // They come in batches.
  for (;;) {
    const batch = await new Promise((...ends) => reader.readEntries(...ends));
    if (batch.length === 0 || children.length > MOST_FILES) return children;
    children.push(...batch);
  }
}
