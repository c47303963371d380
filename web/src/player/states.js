// Saving the whole PC to a slot and going back to it. Neither touches a file, and either can be undone.

import { storageTrouble } from "../storage/database.js";
import { isLive } from "../machine.js";
import { offerDownload } from "./dom.js";

/** @import { FullSlot } from "../storage/slots.js" */

export class States {
  #machine;
  #tracker;
  #notices;
  #monitor;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {import("../storage/tracker.js").ChangeTracker} tracker
   * @param {import("./notices.js").Notices} notices
   * @param {import("./monitor.js").Monitor} monitor
   */
  constructor(machine, tracker, notices, monitor) {
    this.#machine = machine;
    this.#tracker = tracker;
    this.#notices = notices;
    this.#monitor = monitor;
  }

  /** The program's name, for the start of a file's. */
  get stem() {
    return this.#machine.loaded.name.replace(/\.\w+$/, "");
  }

  /** @param {number | "own"} choice */
  async save(choice = "own") {
    const slots = this.#tracker.game?.slots;
    const { bytes } = await this.#machine.ask("saveState", false);
    if (!slots || !isLive(this.#machine.state)) throw new Error("the program has ended, so there is nothing to save");
    const slot = { bytes, time: Date.now(), picture: this.#monitor.miniature() };
    const { number, replaced, error } = await slots.save(slot, choice);
    const controls = [this.#notices.control("Download the state", () => this.download(slot))];
    if (replaced) {
      const undo = () => slots.save(replaced, number).then(this.#tracker.onChange);
      controls.unshift(this.#notices.control("Undo", undo));
    }
    this.#tracker.askToPersist();
    this.#tracker.onChange();
    if (!error) return this.#notices.say(`Saved to slot ${number}.`, ...controls);
    this.#notices.warn(`Saved only until the page is closed, because ${storageTrouble(error)}.`, ...controls);
  }

  /**
   * Says whether there was anything to load.
   * @param {number} [number]
   */
  async load(number) {
    const slots = this.#tracker.game?.slots;
    number ??= await slots?.latest();
    const slot = number && (await slots?.read(number));
    if (slot) await this.loadBytes(slot.bytes, `slot ${number}`);
    return Boolean(slot);
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {string} name
   */
  async loadBytes(bytes, name) {
    await this.#machine.loadState({ bytes });
    const undo = this.#notices.control("Undo", () => this.#machine.ask("undoLoad"));
    this.#notices.say(`Loaded ${name}.`, undo);
  }

  /** @param {FullSlot} slot */
  download({ bytes }) {
    offerDownload(`${this.stem}.state`, bytes);
  }
}
