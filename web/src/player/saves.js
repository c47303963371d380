// A game's slots with their pictures, all of its saves as one file, and the changes that have been set aside.

import { isLive } from "../machine.js";
import { isArchive, packArchive, unpackArchive } from "../storage/archive.js";
import { transact } from "../storage/database.js";
import { Journals } from "../storage/journals.js";
import { SLOT_COUNT } from "../storage/slots.js";
import { chooseFiles, isStateFile, readBrought } from "./brought.js";
import { element, offerDownload } from "./dom.js";

/** @import * as Api from "../index.d.ts" */
/** @import { StoredGame } from "../storage/game.js" */

/** @param {number} time */
function dateText(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

export class SavesSheet {
  title = "Saves";
  #slots = element("ul", { class: "jitdos-slots" });
  #asides = element("div");
  #shown = "";
  /** @type {StoredGame | undefined} */
  #shownGame;
  #machine;
  #tracker;
  #notices;
  #states;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {import("../storage/tracker.js").ChangeTracker} tracker
   * @param {import("./notices.js").Notices} notices
   * @param {import("./states.js").States} states
   */
  constructor(machine, tracker, notices, states) {
    this.#machine = machine;
    this.#tracker = tracker;
    this.#notices = notices;
    this.#states = states;
    const choose = async () => this.openFile((await chooseFiles({}))[0].file);
    const afresh = () => {
      const question = "Start again from the original files? Your changes are set aside here, and the slots stay.";
      notices.confirm(question, "Set them aside", () => this.startAfresh(this.#game.setup));
    };
    const whole = [this.downloadControl(), notices.control("Put saves back", choose)];
    this.root = element(
      "div",
      {},
      element("p", {}, "A slot holds the whole PC at one moment."),
      this.#slots,
      element("p", {}, notices.control("Load a state file", choose)),
      element("h3", {}, "The whole game"),
      element("p", {}, "The files that the game writes are kept in this browser as it writes them."),
      element("p", {}, ...whole, notices.control("Start afresh", afresh)),
      this.#asides,
    );
  }

  get #game() {
    if (!this.#tracker.game) throw new Error("open the game first, and then its saves");
    return this.#tracker.game;
  }

  downloadControl() {
    return this.#notices.control("Download all saves", async () => {
      const game = this.#game;
      await this.#tracker.flush();
      const slots = await Promise.all([...(await game.slots.list()).keys()].map((number) => game.slots.read(number)));
      const archive = { name: this.#machine.loaded.name, aliases: game.aliases, journals: await game.journals() };
      const bytes = packArchive({ ...archive, slots: slots.flatMap((slot) => slot ?? []) });
      offerDownload(`${this.#states.stem}.saves`, bytes);
    });
  }

  /** @param {Api.Setup} setup */
  startAfresh(setup) {
    return this.#tracker.reopen(setup, (journals) => journals.replaceAll([], "Before starting afresh"));
  }

  /**
   * Loads a state, or puts a game's saves back.
   * @param {File} file
   */
  async openFile(file) {
    const [isState, isSaves] = await Promise.all([isStateFile(file), isArchive(file)]);
    try {
      if (!isState && !isSaves) throw new Error("it is neither a jitdos state nor a game's saves");
      const [{ bytes }] = await readBrought([{ name: "it", file }]);
      await (isState ? this.#states.loadBytes(bytes, file.name) : this.#offerPuttingBack(unpackArchive(bytes)));
    } catch (cause) {
      throw new Error(`${file.name}: ${/** @type {Error} */ (cause).message}`, { cause });
    }
  }

  /** @param {import("../storage/archive.js").Archive} archive */
  #offerPuttingBack({ name, aliases, journals, slots }) {
    const game = this.#game;
    const doubt = aliases.some((alias) => game.aliases.includes(alias)) ? "" : `These were made with another ${name}. `;
    const question = `${doubt}Put these saves back? The game starts again, and your present files are set aside.`;
    this.#notices.confirm(question, "Put them back", async () => {
      await this.#tracker.reopen(game.setup, (stored) => stored.replaceAll(journals, "Before saves were put back"));
      const times = [...(await this.#game.slots.list()).values()].map(({ time }) => time);
      for (const slot of slots.filter(({ time }) => !times.includes(time))) await this.#game.slots.save(slot, "empty");
      this.#tracker.onChange();
      this.#notices.say("The saves are back.");
    });
  }

  async refresh() {
    const { game } = this.#tracker;
    if (!game) return;
    const slots = await game.slots.list();
    const asides = await transact("readonly", (store) => new Journals(store, game.id).asides()).catch(() => []);
    const canSave = isLive(this.#machine.state);
    const shown = JSON.stringify([canSave, [...slots].map(([number, { time }]) => [number, time]), asides]);
    if (shown === this.#shown && this.#shownGame === game) return;
    this.#shown = shown;
    this.#shownGame = game;
    // Of the empty slots, only the first is offered.
    const numbers = Array.from({ length: SLOT_COUNT }, (_, index) => index + 1);
    const empty = numbers.find((number) => !slots.has(number));
    const offered = numbers.filter((number) => slots.has(number) || number === empty);
    this.#slots.replaceChildren(...offered.map((number) => this.#slot(game, number, slots.get(number), canSave)));
    const rows = element("ul", { class: "jitdos-rows" }, ...asides.map((aside) => this.#aside(game, aside)));
    this.#asides.replaceChildren(...(asides.length > 0 ? [element("h3", {}, "Set aside"), rows] : []));
  }

  /**
   * @param {StoredGame} game
   * @param {number} number
   * @param {import("../storage/slots.js").Slot | undefined} slot
   * @param {boolean} canSave
   */
  #slot(game, number, slot, canSave) {
    const control = (/** @type {string} */ verb, /** @type {string} */ link, /** @type {() => unknown} */ action) => {
      const made = this.#notices.control(verb, action);
      made.setAttribute("aria-label", `${verb}${link} slot ${number}`);
      return made;
    };
    const save = Object.assign(
      control("Save", " to", () => this.#states.save(number)),
      { disabled: !canSave },
    );
    const download = async () => {
      const full = await game.slots.read(number);
      if (full) this.#states.download(full);
    };
    const remove = () => game.slots.remove(number).then(this.#tracker.onChange);
    const controls = slot
      ? [
          control("Load", "", () => this.#states.load(number)),
          save,
          control("Download", "", download),
          control("Delete", "", () => this.#notices.confirm(`Delete slot ${number} for good?`, "Delete it", remove)),
        ]
      : [save];
    const picture = slot?.picture ? element("img", { src: slot.picture, alt: "" }) : element("i");
    const label = element("span", {}, `Slot ${number}`, element("small", {}, slot ? dateText(slot.time) : "Empty"));
    return element("li", {}, picture, element("div", {}, label, element("p", {}, ...controls)));
  }

  /**
   * @param {StoredGame} game
   * @param {import("../storage/journals.js").Aside} aside
   */
  #aside(game, { key, time, reason }) {
    const notices = this.#notices;
    const restore = () => this.#tracker.reopen(game.setup, (journals) => journals.restore(key));
    const remove = () => game.write((store) => store.delete(key)).then(this.#tracker.onChange);
    const question = "Go back to these changes? The game starts again, and the present ones are set aside.";
    return element(
      "li",
      {},
      element("span", {}, reason, element("small", {}, dateText(time))),
      notices.control("Restore", () => notices.confirm(question, "Restore them", restore)),
      notices.control("Delete", () => notices.confirm("Delete these changes for good?", "Delete them", remove)),
    );
  }
}
