// A game's states, in nine slots. One that the browser will not store stays here until the page is closed.

import { answer, entriesUnder, transact } from "./database.js";

/** @typedef {{ time: number, picture: string }} Slot The picture is a `data:` URL, or empty. */
/** @typedef {Slot & { bytes: Uint8Array<ArrayBuffer> }} FullSlot */

export const SLOT_COUNT = 9;

export class Slots {
  #game;
  /** @type {Map<number, FullSlot>} */
  #unstored = new Map();
  /** @type {{ number: number, time: number } | undefined} What this tab saved last. */
  #own;

  /** @param {string} game */
  constructor(game) {
    this.#game = game;
  }

  get hasUnstored() {
    return this.#unstored.size > 0;
  }

  /**
   * By number, from 1.
   * @returns {Promise<Map<number, Slot>>}
   */
  list() {
    return transact("readonly", (store) => this.#listIn(store)).catch(() => new Map(this.#unstored));
  }

  /**
   * @param {IDBObjectStore} store
   * @returns {Promise<Map<number, Slot>>}
   */
  async #listIn(store) {
    const stored = await entriesUnder(store, this.#game, "slot");
    return new Map([...stored.map(([key, slot]) => /** @type {const} */ ([key[2], slot])), ...this.#unstored]);
  }

  /** @param {number} number */
  async read(number) {
    return this.#unstored.get(number) ?? transact("readonly", (store) => this.#readIn(store, number));
  }

  /**
   * @param {IDBObjectStore} store
   * @param {number} number
   * @returns {Promise<FullSlot | undefined>}
   */
  async #readIn(store, number) {
    const slot = await answer(store.get([this.#game, "slot", number]));
    return slot && { ...slot, bytes: await answer(store.get([this.#game, "state", number])) };
  }

  /**
   * Saves to a slot, and gives its number, what it held, and the error if the browser has not stored it.
   * @param {FullSlot} slot
   * @param {number | "own" | "empty"} choice `"own"` is the one that this tab saved to last, or else an empty one. So
   *   neither replaces a save from another tab or another day.
   * @returns {Promise<{ number: number, replaced?: FullSlot, error?: unknown }>}
   */
  async save({ bytes, time, picture }, choice) {
    /** @type {Map<number, Slot>} */
    let taken = this.#unstored;
    let saved;
    try {
      saved = await transact("readwrite", async (store) => {
        const number = this.#choose(choice, (taken = await this.#listIn(store)));
        const replaced = this.#unstored.get(number) ?? (await this.#readIn(store, number));
        if (number === 0) return { number };
        store.put({ time, picture }, [this.#game, "slot", number]);
        store.put(bytes, [this.#game, "state", number]);
        return { number, replaced };
      });
      this.#unstored.delete(saved.number);
    } catch (error) {
      const number = this.#choose(choice, taken);
      saved = { number, replaced: this.#unstored.get(number), error };
      if (number !== 0) this.#unstored.set(number, { bytes, time, picture });
    }
    if (saved.number === 0) throw new Error("all nine slots are taken: choose one under Saves, or delete one there");
    if (choice !== "empty") this.#own = { number: saved.number, time };
    return saved;
  }

  /**
   * Gives 0 if there is none.
   * @param {number | "own" | "empty"} choice
   * @param {Map<number, Slot>} taken
   */
  #choose(choice, taken) {
    if (typeof choice === "number") return choice;
    const own = this.#own;
    if (choice === "own" && own && taken.get(own.number)?.time === own.time) return own.number;
    return Array.from({ length: SLOT_COUNT }, (_, index) => taken.has(index + 1)).indexOf(false) + 1;
  }

  /** The slot that this tab saved to last, or else the newest. */
  async latest() {
    const slots = await this.list();
    if (this.#own && slots.has(this.#own.number)) return this.#own.number;
    return [...slots].sort(([, one], [, other]) => other.time - one.time)[0]?.[0];
  }

  /** @param {number} number */
  async remove(number) {
    if (this.#unstored.delete(number)) return;
    await transact("readwrite", (store) =>
      ["slot", "state"].forEach((kind) => store.delete([this.#game, kind, number])),
    );
  }
}
