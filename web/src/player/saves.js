// Save and Load: one state for each program, kept in the browser's storage, and states as files.

import { button, element, offerDownload } from "./dom.js";

/** @import * as Api from "../index.d.ts" */

const STATE_MAGIC = "jitdos state";
const LARGEST_STATE = 256 << 20;

/** @param {Blob} file */
export async function isStateFile(file) {
  return (await file.slice(1, 1 + STATE_MAGIC.length).text()) === STATE_MAGIC;
}

export class Saves {
  #picker = element("input", { type: "file", "aria-label": "A state file", hidden: "" });
  #name = "";
  #key = "";
  /** @type {Api.SavedState | undefined} Also here, since a browser may refuse storage. */
  #latest;
  #machine;
  #say;
  #report;

  /**
   * @param {Api.Machine} machine
   * @param {(...parts: (string | Node)[]) => void} say
   * @param {(error: Error) => void} report
   */
  constructor(machine, say, report) {
    this.#machine = machine;
    this.#say = say;
    this.#report = report;
    this.#picker.addEventListener("change", () => {
      const [file] = this.#picker.files ?? [];
      this.#picker.value = "";
      if (file) this.loadFile(file);
    });
  }

  /**
   * @param {string} name
   * @param {Uint8Array} [bytes] Tell this program from another of the same name.
   */
  startProgram(name, bytes = new Uint8Array()) {
    const hash = bytes.subarray(0, 1 << 16).reduce((hash, byte) => Math.imul(hash ^ byte, 0x01000193), bytes.length);
    [this.#name, this.#key, this.#latest] = [name, `${location.pathname} ${name} ${hash}`, undefined];
  }

  async save() {
    const state = (this.#latest = await this.#machine.saveState());
    const stored = inStorage("readwrite", (store) => store.put(state, this.#key));
    const where = await stored.then(
      () => "in this browser",
      () => "until the page is closed, since the browser will not store it",
    );
    const name = `${this.#name.replace(/\.\w+$/, "")}.state`;
    this.#say(
      `Saved ${where}.`,
      button("Download the state", () => offerDownload(name, state.bytes)),
    );
  }

  async load() {
    const state = this.#latest ?? (await inStorage("readonly", (store) => store.get(this.#key)).catch(() => undefined));
    // Files that this page has seen written since the save are the visitor's, and stay.
    if (state) await this.#machine.loadState(this.#latest ? { bytes: state.bytes } : state);
    const choose = button("Load a state file", () => this.#picker.click());
    this.#say(state ? "Loaded." : "Nothing has been saved in this browser.", choose, this.#picker);
  }

  /** @param {File} file */
  async loadFile(file) {
    try {
      if (!(await isStateFile(file))) throw new Error("it is not a jitdos state");
      if (file.size > LARGEST_STATE) throw new Error(`it is too large: the limit is ${LARGEST_STATE >> 20} MiB`);
      await this.#machine.loadState({ bytes: new Uint8Array(await file.arrayBuffer()) });
      this.#say(`Loaded ${file.name}.`);
    } catch (error) {
      this.#report(new Error(`${file.name}: ${/** @type {Error} */ (error).message}`));
    }
  }
}

/**
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest} ask
 * @returns {Promise<any>}
 */
function inStorage(mode, ask) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("jitdos");
    opening.onupgradeneeded = () => opening.result.createObjectStore("states");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("states", mode);
      const request = ask(transaction.objectStore("states"));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}
