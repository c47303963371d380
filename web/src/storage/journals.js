// A game's journals in the browser's storage: one for each drive and disk, in chunks, and those that are set aside.
// What is in them is the machine's business (src/host/changes). All of this runs inside a transaction.

import { answer, entriesUnder, joined, keysUnder } from "./database.js";

/** @import { NamedFile } from "../index.d.ts" */
/** @typedef {{ revision: string, chunks: number }} Head The revision is new after every write, by whichever tab. */
/** @typedef {{ key: IDBValidKey, time: number, reason: string }} Aside */

/** After so many small chunks they are made one, so that opening a game stays quick. */
const CHUNKS_JOINED = 64;

export class Journals {
  #store;
  #game;

  /**
   * @param {IDBObjectStore} store
   * @param {string} game
   */
  constructor(store, game) {
    this.#store = store;
    this.#game = game;
  }

  /**
   * @param {string} name
   * @returns {Promise<Head | undefined>}
   */
  head(name) {
    return answer(this.#store.get([this.#game, "head", name]));
  }

  /** @param {string} name */
  async read(name) {
    return joined(await answer(this.#store.getAll(keysUnder(this.#game, "chunk", name))));
  }

  /** @returns {Promise<(NamedFile & Head)[]>} */
  async readAll() {
    const heads = await entriesUnder(this.#store, this.#game, "head");
    return Promise.all(heads.map(async ([[, , name], head]) => ({ name, bytes: await this.read(name), ...head })));
  }

  /**
   * Adds to a journal, which starts with `header` if it is new. Gives its new revision.
   * @param {string} name
   * @param {Uint8Array} header
   * @param {Uint8Array} records
   */
  async append(name, header, records) {
    const number = (await this.head(name))?.chunks ?? 0;
    let chunk = number === 0 ? joined([header, records]) : records;
    if ((number + 1) % CHUNKS_JOINED === 0) {
      const start = [this.#game, "chunk", name];
      const recent = IDBKeyRange.bound([...start, number + 1 - CHUNKS_JOINED], [...start, number]);
      chunk = joined([...(await answer(this.#store.getAll(recent))), chunk]);
      this.#store.delete(recent);
    }
    const revision = crypto.getRandomValues(new Uint32Array(2)).join();
    this.#store.put(chunk, [this.#game, "chunk", name, number]);
    this.#store.put({ revision, chunks: number + 1 }, [this.#game, "head", name]);
    return revision;
  }

  /** @param {string} name */
  remove(name) {
    this.#store.delete(keysUnder(this.#game, "chunk", name));
    this.#store.delete([this.#game, "head", name]);
  }

  /**
   * Keeps a copy of those of these journals that there are, and says whether there were any.
   * @param {string[]} names
   * @param {string} reason
   * @param {number} time It replaces a copy of the same journals that has this time and reason.
   */
  async copyAside(names, reason, time = Date.now()) {
    const journals = await Promise.all(names.map(async (name) => ({ name, bytes: await this.read(name) })));
    const found = journals.filter(({ bytes }) => bytes.length > 0);
    if (found.length > 0) this.#store.put(found, [this.#game, "aside", time, reason, names.join()]);
    return found.length > 0;
  }

  /**
   * Sets all of the journals aside, and puts others in their place.
   * @param {NamedFile[]} others
   * @param {string} reason
   */
  async replaceAll(others, reason) {
    const names = (await entriesUnder(this.#store, this.#game, "head")).map(([key]) => key[2]);
    await this.#replace(names, others, reason);
  }

  /**
   * Puts journals that were set aside back, and sets aside those that they replace.
   * @param {IDBValidKey} key
   */
  async restore(key) {
    /** @type {NamedFile[]} */
    const journals = (await answer(this.#store.get(key))) ?? [];
    this.#store.delete(key);
    const names = journals.map(({ name }) => name);
    await this.#replace(names, journals, "Before other changes were restored");
  }

  /**
   * @param {string[]} names
   * @param {NamedFile[]} others
   * @param {string} reason
   */
  async #replace(names, others, reason) {
    await this.copyAside(names, reason);
    names.forEach((name) => this.remove(name));
    for (const { name, bytes } of others) await this.append(name, new Uint8Array(), bytes);
  }

  /** @returns {Promise<Aside[]>} The newest is first. */
  async asides() {
    const keys = /** @type {any[][]} */ (await answer(this.#store.getAllKeys(keysUnder(this.#game, "aside"))));
    return keys.reverse().map((key) => ({ key, time: key[2], reason: key[3] }));
  }
}
