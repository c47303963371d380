// The ways in which a visitor brings a program: dropped or chosen files, pasted hex, and links.

import { isArchive } from "../storage/archive.js";
import { RefusedAsKept } from "../storage/tracker.js";
import { chooseFiles, isStateFile, readBrought, takeChosen, takeDropped } from "./brought.js";
import { button, element, sizeText } from "./dom.js";

/** @import * as Api from "../index.d.ts" */
/** @import { Brought } from "./brought.js" */

/**
 * What an opener needs of its player.
 * @typedef {object} OpenerHost
 * @property {import("../machine.js").Machine} machine
 * @property {import("./notices.js").Notices} notices
 * @property {(setup: Api.Setup) => Promise<void>} open
 * @property {() => (() => Promise<void>) | undefined} wayBack Gives what returns to the present game's drive.
 * @property {(brought: Brought[]) => Promise<void>} addFiles
 * @property {(file: File) => Promise<void>} openSaved
 */

/** Far more than the hex of the largest .COM file. */
const MOST_PASTED = 2 << 20;
const PROGRAM_NAME = /\.(com|exe|bat)$/i;
const IMAGE_NAME = /\.(img|ima|iso|bin|vfd|flp|dsk|hdd|raw|mbr)$/i;
/** Other files that may hold something to run. */
const BUNDLE_NAME = /\.(zip|jsdos|cue|gog|png|jpe?g|webp)$/i;

export class Opener {
  #host;

  /** @param {OpenerHost} host */
  constructor(host) {
    this.#host = host;
    const { attempt } = host.notices;
    const picker = element("input", { type: "file", multiple: "", hidden: "" });
    picker.addEventListener("change", () => attempt(() => this.#openFiles(takeChosen(picker))));
    const choose = button("Choose files", () => picker.click());
    choose.className = "jitdos-primary";
    const chooseFolder = async () => this.#openFiles(await chooseFiles({ webkitdirectory: "" }));
    const pasted = element("textarea", { rows: "1", spellcheck: "false", "aria-label": "Hex, or a link" });
    pasted.placeholder = "Or paste a link, or hex";
    const run = button("Run", () => attempt(() => this.#openText(pasted.value)));
    const folder = button("Choose a folder", () => attempt(chooseFolder));
    const card = element(
      "div",
      {},
      element("h1", {}, "C:\\>", element("i")),
      element("h2", {}, "Drop a DOS game here"),
      element("p", {}, "A ZIP, a folder, a program, disk images, or a picture of a card. Nothing leaves your browser."),
      element("p", {}, choose, folder, picker),
      element("p", {}, pasted, run),
    );
    this.root = element("div", { class: "jitdos-opener" }, card);
  }

  /** With nothing loaded there is nothing else to show. */
  toggle() {
    this.root.hidden = !this.root.hidden && this.#host.machine.state.kind !== "empty";
  }

  /** @param {string} text Hex, or a link. */
  async #openText(text) {
    if (text.length > MOST_PASTED) throw new Error(`that is too much text: the limit is ${sizeText(MOST_PASTED)}`);
    const isLink = /#v\d+\.|^\W*(https?|file):/.test(text);
    const program = await this.#host.machine.ask(isLink ? "decodeLink" : "parseHex", text);
    await this.#host.open({ program });
  }

  /** @param {DataTransfer} dropped */
  async openDropped(dropped) {
    if (dropped.files.length === 0) return this.#openText(dropped.getData("text/plain"));
    return this.#openFiles(await takeDropped(dropped));
  }

  /** @param {Brought[]} brought */
  async #openFiles(brought) {
    const host = this.#host;
    if (brought.length === 0) throw new Error("the folder is empty");
    const has = (/** @type {RegExp} */ pattern) => brought.some(({ name }) => pattern.test(name));
    const isLoaded = host.machine.state.kind !== "empty";
    const states = has(PROGRAM_NAME) ? [] : await Promise.all(brought.map(({ file }) => isStateFile(file)));
    // A state that comes alone goes on with the files of the program that is loaded.
    if (brought.length === 1 && ((states[0] && isLoaded) || (await isArchive(brought[0].file)))) {
      this.root.hidden = isLoaded;
      return host.openSaved(brought[0].file);
    }
    if (states.includes(true)) return this.#openState(brought, states.indexOf(true));
    const wayBack = host.wayBack();
    if (wayBack && this.root.hidden && ![PROGRAM_NAME, IMAGE_NAME, BUNDLE_NAME].some(has))
      return host.addFiles(brought);

    const before = host.machine.loaded.name;
    const addInstead = (/** @type {string} */ label, /** @type {(() => Promise<void>) | undefined} */ goBack) =>
      host.notices.control(label, () => Promise.resolve(goBack?.()).then(() => host.addFiles(brought)));
    const download = await readBrought(brought);
    try {
      await host.open({ download });
    } catch (error) {
      // The player has shown why. What cannot be run may be the file that the running program lacks.
      if (!wayBack || error instanceof RefusedAsKept) return;
      return host.notices.warn(/** @type {Error} */ (error).message, addInstead("Add to the drive", undefined));
    }
    if (wayBack && !has(BUNDLE_NAME) && !host.notices.root.hasChildNodes())
      host.notices.say("This has a drive of its own.", addInstead(`Add it to that of ${before} instead`, wayBack));
  }

  /**
   * @param {Brought[]} brought
   * @param {number} index
   */
  async #openState(brought, index) {
    const files = await readBrought(brought);
    const [{ name, bytes }] = files.splice(index, 1);
    const disks = files.filter(({ name }) => IMAGE_NAME.test(name));
    await this.#host
      .open({ state: bytes, disks, files: files.filter((file) => !disks.includes(file)) })
      .catch((cause) => {
        throw new Error(`${name}: ${cause.message}`, { cause });
      });
  }
}
