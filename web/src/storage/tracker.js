// Stands between a machine and its programs, so that each starts with its kept changes and adds to them as it runs.

import { StoredGame } from "./game.js";

/** @import * as Api from "../index.d.ts" */
/** @import { Machine } from "../machine.js" */
/** @import { Journals } from "./journals.js" */

/** Milliseconds between writes to the storage, and between tries once one has failed. */
const STORE_PERIOD = 40;
const RETRY_PERIOD = 3000;

/** A game that is refused as it was left, and that may start from its original files. */
export class RefusedAsKept extends Error {
  /** @type {Api.Setup} */
  setup = {};
}

export class ChangeTracker {
  /** @type {StoredGame | undefined} */
  game;
  /** @type {(news: string) => void} Hears what the user should. */
  onNews = () => {};
  /** Hears that `game` or its trouble has changed. */
  onChange = () => {};
  #machine;
  #options;
  /** One load or write at a time. */
  #queue = Promise.resolve();
  #isDirty = false;
  #isStoring = false;
  #timer = 0;
  #hasAskedToPersist = false;
  /** @type {WeakMap<Api.Setup, (journals: Journals) => Promise<void>>} */
  #edits = new WeakMap();

  /**
   * @param {Machine} machine
   * @param {{ keep?: boolean, isWholePage?: boolean }} options
   */
  constructor(machine, { keep = true, isWholePage = false }) {
    this.#machine = machine;
    this.#options = { keep, isWholePage };
    machine.loader = (setup) => this.#inTurn(() => this.#load(setup));
    machine.onChanges = () => {
      this.#isDirty = true;
      if (!this.#timer) this.#storeAfter(0);
    };
  }

  /** Whether there are changes that have yet to be offered to the storage. */
  get isBusy() {
    return this.#isDirty || this.#isStoring;
  }

  /** Whether the browser has refused something, which would be lost with the page or the game. */
  get hasUnstored() {
    return Boolean(this.game?.trouble || this.game?.slots.hasUnstored);
  }

  /** Resolves once all that has been written so far has been offered to the storage. */
  flush() {
    return this.#inTurn(() => this.#store());
  }

  /**
   * Starts a game anew, after doing something to its journals.
   * @param {Api.Setup} setup
   * @param {(journals: Journals) => Promise<void>} edit
   */
  reopen(setup, edit) {
    const copy = { ...setup };
    this.#edits.set(copy, edit);
    return this.#machine.load(copy);
  }

  /** Asks the browser not to clear the storage when it is short of room. Firefox asks the user in turn. */
  askToPersist() {
    if (!this.#hasAskedToPersist) navigator.storage?.persist?.().catch(() => {});
    this.#hasAskedToPersist = true;
  }

  /** @param {() => Promise<void>} task */
  #inTurn(task) {
    const done = this.#queue.then(task);
    this.#queue = done.catch(() => {});
    return done;
  }

  /** @param {number} delay */
  #storeAfter(delay) {
    this.#timer = setTimeout(async () => {
      const isNeeded = this.#isDirty || this.game?.trouble;
      if (isNeeded) await this.flush();
      this.#timer = 0;
      const goesOn = isNeeded && this.#machine.state.kind !== "empty";
      if (goesOn) this.#storeAfter(this.game?.trouble ? RETRY_PERIOD : STORE_PERIOD);
    }, delay);
  }

  async #store() {
    const { game } = this;
    const trouble = game?.trouble;
    this.#isDirty = false;
    this.#isStoring = true;
    // It fails only if the machine has crashed or is gone, and then there is nothing more to take.
    if (await game?.store(this.#machine).catch(() => false)) this.askToPersist();
    this.#isStoring = false;
    if (game?.trouble !== trouble) this.onChange();
  }

  /** @param {Api.Setup} setup */
  async #load(setup) {
    const machine = this.#machine;
    const wasRunning = machine.state.kind === "running";
    // The old program must not write what nobody would take.
    if (wasRunning) await machine.send("pause");
    if (this.game) await this.#store();
    const game = new StoredGame(setup, this.#options.isWholePage, (news) => this.onNews(news));
    const edit = this.#edits.get(setup);
    this.#edits.delete(setup);
    let stored;
    try {
      stored = await game.open(edit);
      // A run with a time limit starts from the original, as the command's does, so that it repeats.
      if (!this.#options.keep || typeof setup.seconds === "number") stored = undefined;
      await machine.send("load", { ...setup, stored, rewinds: true });
    } catch (cause) {
      if (wasRunning) await machine.send("resume");
      if (!stored?.journals.length) throw cause;
      throw Object.assign(new RefusedAsKept(/** @type {Error} */ (cause).message, { cause }), { setup });
    }
    this.game = game;
    if (stored && game.hasOldSaves) {
      await this.#store();
      await game.adoptOldSaves().catch((error) => this.onNews(error.message));
    }
    this.onChange();
  }
}
