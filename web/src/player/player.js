// A machine with its screen and controls.

import { isLive } from "../machine.js";
import { RefusedAsKept } from "../storage/tracker.js";
import { Bar } from "./bar.js";
import { isSaved, takeDropped } from "./brought.js";
import { Caption, stateText } from "./caption.js";
import { element } from "./dom.js";
import { FilesSheet } from "./files.js";
import { attachGamepad } from "./gamepad.js";
import { attachKeyboard, typingField } from "./keyboard.js";
import { Monitor } from "./monitor.js";
import { Mouse } from "./mouse.js";
import { Notices } from "./notices.js";
import { Opener } from "./opener.js";
import { OutputSheet } from "./output.js";
import { ProgramsSheet } from "./programs.js";
import { SavesSheet } from "./saves.js";
import { SettingsSheet } from "./settings.js";
import { Sheets } from "./sheets.js";
import { Speaker } from "./speaker.js";
import { States } from "./states.js";
import { TouchControls } from "./touch.js";

/** @import * as Api from "../index.d.ts" */
/** @import { Machine } from "../machine.js" */
/** @import { ChangeTracker } from "../storage/tracker.js" */

/** Milliseconds between measurements of the speed, and looks at what an open sheet shows. */
const METER_PERIOD = 1000;
/** The part of an address that holds a program. Any other is the surrounding page's. */
const LINK_FRAGMENT = /^#v\d+\./;

/** @implements {Api.Player} */
export class Player {
  root = element("div", { class: "jitdos" });
  /** @type {Api.Setup} The PC on which a visitor's programs run. */
  defaults = {};
  #monitor = new Monitor();
  #speaker = new Speaker();
  #notices = new Notices(() => this.focus());
  #sheets = new Sheets(this.#notices, () => this.focus());
  #tracker;
  #caption;
  #touch;
  #subjects;
  #bar;
  /** @type {Opener | undefined} */
  #opener;
  #playerUrl;
  /** @type {ChangeTracker["game"]} The one that the controls were last made ready for. */
  #game;
  /** @type {{ program: Api.NamedFile, name?: string } | undefined} What the page's address holds. */
  #addressed;
  /** Ends what was added outside the root. */
  #lifetime = new AbortController();

  /**
   * @param {Element} parent
   * @param {Machine} machine
   * @param {ChangeTracker} tracker
   * @param {Api.PlayerOptions} options
   */
  constructor(parent, machine, tracker, { open = false, touchKeys, playerUrl }) {
    this.machine = machine;
    this.#tracker = tracker;
    this.#playerUrl = playerUrl;
    const [notices, sheets, screen] = [this.#notices, this.#sheets, this.#monitor.root];
    const states = new States(machine, tracker, notices, this.#monitor);
    this.#caption = new Caption(machine, this.#speaker);
    this.#touch = new TouchControls(this.root, machine, touchKeys);
    this.#subjects = {
      saves: new SavesSheet(machine, tracker, notices, states),
      files: new FilesSheet(machine, notices),
      programs: new ProgramsSheet(machine, notices, () => sheets.close()),
      output: new OutputSheet(machine),
      settings: new SettingsSheet(new Mouse(screen, machine), this.#touch),
    };
    const opener = (this.#opener = open ? this.#makeOpener() : undefined);
    this.#bar = new Bar({
      player: this.root,
      machine,
      notices,
      sheets,
      subjects: this.#subjects,
      states,
      speaker: this.#speaker,
      typing: screen.appendChild(typingField(machine)),
      focusScreen: () => this.focus(),
      copyLink: open || playerUrl !== undefined ? () => this.#copyLink() : undefined,
      toggleOpener: opener && (() => opener.toggle()),
    });
    const stage = element("div", { class: "jitdos-stage" }, screen);
    const layers = [stage, ...this.#touch.roots, opener?.root ?? [], sheets.root, notices.root].flat();
    this.root.append(this.#caption.root, element("div", { class: "jitdos-body" }, ...layers), this.#bar.root);
    parent.append(this.root);
    attachKeyboard(screen, machine);
    this.#followMachine();
    this.#listen();
    this.#refresh();
  }

  /** @param {Api.Setup} setup */
  async load(setup) {
    this.#notices.clear();
    await this.machine.load(setup).catch((error) => this.#reportAndThrow(error));
  }

  /** @param {string} link */
  async openLink(link) {
    const program = await this.machine.ask("decodeLink", link).catch((error) => this.#reportAndThrow(error));
    if (link.endsWith(location.hash)) this.#addressed = { program };
    await this.load({ ...this.defaults, program });
  }

  /** Plays the link that the page's address is, now and whenever that changes. */
  followAddress() {
    // What is wrong with it has been shown.
    const follow = () => LINK_FRAGMENT.test(location.hash) && this.openLink(location.hash).catch(() => {});
    addEventListener("hashchange", follow, { signal: this.#lifetime.signal });
    follow();
  }

  link() {
    return this.machine.ask("encodeLink", this.#playerUrl ?? location.href);
  }

  focus() {
    this.#monitor.root.focus({ preventScroll: true });
  }

  destroy() {
    this.#lifetime.abort();
    if (this.#tracker.isBusy) this.#tracker.flush().finally(() => this.machine.destroy());
    else this.machine.destroy();
    this.#speaker.close();
    this.root.remove();
  }

  /**
   * Shows why a program has not loaded.
   * @param {Error} error
   */
  report(error) {
    if (!(error instanceof RefusedAsKept)) return this.#notices.warn(error.message);
    const afresh = () => this.#subjects.saves.startAfresh(error.setup);
    this.#notices.warn(error.message, this.#notices.control("Set my changes aside, and start afresh", afresh));
  }

  /**
   * @param {Error} error
   * @returns {never}
   */
  #reportAndThrow(error) {
    this.report(error);
    throw error;
  }

  #makeOpener() {
    const { machine } = this;
    const load = (/** @type {Api.Setup} */ setup) => this.load(setup).then(() => this.focus());
    return new Opener({
      machine,
      notices: this.#notices,
      open: (setup) => this.#agreeToLeave().then(() => load({ ...this.defaults, ...setup })),
      wayBack: () => {
        const setup = machine.loaded.isDos && machine.state.kind !== "empty" && this.#tracker.game?.setup;
        return setup ? () => load(setup) : undefined;
      },
      addFiles: (brought) => this.#subjects.files.add(brought),
      openSaved: (file) => this.#subjects.saves.openFile(file),
    });
  }

  /** Never resolves if the user would rather stay with what is not stored. */
  async #agreeToLeave() {
    if (!this.#tracker.hasUnstored) return;
    const question = `Some work in ${this.machine.loaded.name} is not stored, and would be lost.`;
    await new Promise((resolve) => this.#notices.confirm(question, "Open anyway", () => resolve(true)));
  }

  #followMachine() {
    const { machine } = this;
    const [notices, sheets, subjects] = [this.#notices, this.#sheets, this.#subjects];
    machine.onLoaded = () => {
      this.#bar.showSpeed(machine.loaded.speed);
      this.#forgetOldAddress();
      this.#refresh();
      this.root.dispatchEvent(new CustomEvent("named", { detail: machine.loaded.name }));
    };
    machine.on("state", (state) => {
      this.#refresh();
      if (state.kind === "failed") notices.warn(stateText(state));
      else if (state.kind === "exited" && !sheets.shown && subjects.output.hasUnseen) sheets.open(subjects.output);
      else if (state.kind === "running" && machine.output === "" && sheets.shown === subjects.output) sheets.close();
    });
    machine.on("screen", (screen) => this.#monitor.show(screen));
    machine.on("output", () => sheets.shown === subjects.output && subjects.output.isShort && sheets.refresh());
    machine.on("warning", (warning) => notices.say(warning));
    machine.on("sound", (sound) => this.#speaker.play(sound));
    this.#tracker.onNews = (news) => notices.warn(news);
    let trouble = "";
    this.#tracker.onChange = () => {
      const { game } = this.#tracker;
      if (game && game !== this.#game) this.#beginGame(game);
      if (game?.trouble && game.trouble !== trouble)
        notices.warn(
          `Your changes last only until the page is closed, because ${game.trouble}.`,
          subjects.saves.downloadControl(),
        );
      trouble = game?.trouble ?? "";
      this.#refresh();
    };
    const timer = setInterval(() => {
      this.#caption.measure();
      if (sheets.shown !== subjects.programs) sheets.refresh();
    }, METER_PERIOD);
    this.#lifetime.signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** @param {NonNullable<ChangeTracker["game"]>} game */
  #beginGame(game) {
    this.#game = game;
    if (game.setup.mute) this.#bar.setMuted(true);
    if (this.#opener) this.#opener.root.hidden = true;
    this.#touch.follow(game);
    if (this.machine.loaded.isUndecided) this.#sheets.open(this.#subjects.programs);
    else this.#sheets.close();
    if (this.#addressed && this.#addressed.program === game.setup.program)
      this.#addressed.name = this.machine.loaded.name;
    else if (this.#addressed) this.#addressed.name = "";
    this.#forgetOldAddress();
  }

  /** The address must not lead to a program that is no longer the one in the player. */
  #forgetOldAddress() {
    const name = this.#addressed?.name;
    if (name === undefined || name === this.machine.loaded.name) return;
    this.#addressed = undefined;
    if (LINK_FRAGMENT.test(location.hash)) history.replaceState(history.state, "", location.href.split("#")[0]);
  }

  #listen() {
    const { machine, root } = this;
    const { signal } = this.#lifetime;
    const { attempt } = this.#notices;
    for (const type of ["keydown", "mousedown", "touchend", "click"]) {
      root.addEventListener(type, () => this.#speaker.allow(), { capture: true });
    }
    // Listening for gamepads has the browser poll them, which a page that is only looked at need not pay for.
    const findGamepad = attachGamepad(machine, signal);
    for (const type of ["keydown", "pointermove"]) root.addEventListener(type, findGamepad, { once: true });
    root.addEventListener("pointerover", () => this.#subjects.settings.recall(), { once: true });
    root.addEventListener("dragover", (event) => event.preventDefault());
    root.addEventListener("drop", (event) => {
      event.preventDefault();
      const dropped = event.dataTransfer;
      if (dropped) attempt(() => (this.#opener ? this.#opener.openDropped(dropped) : this.#addDropped(dropped)));
    });
    const onPaste = (/** @type {ClipboardEvent} */ event) => {
      const pasted = event.clipboardData;
      if (!pasted || !root.matches(":focus-within") || root.querySelector(":is(input, textarea):focus")) return;
      event.preventDefault();
      const opener = this.#opener;
      if (opener && (!opener.root.hidden || !isLive(machine.state))) attempt(() => opener.openDropped(pasted));
      else machine.type(pasted.getData("text/plain"));
    };
    // Firefox sends this to the body, and not to what has the focus.
    document.addEventListener("paste", onPaste, { signal });
    const onFullScreen = () => this.#bar.showFullScreen(document.fullscreenElement === root);
    document.addEventListener("fullscreenchange", onFullScreen, { signal });
    const askFirst = (/** @type {Event} */ event) => {
      if (this.#tracker.isBusy || this.#tracker.hasUnstored) event.preventDefault();
    };
    addEventListener("beforeunload", askFirst, { signal });
  }

  /**
   * A page of one game takes its saves, and files for its drive.
   * @param {DataTransfer} dropped
   */
  async #addDropped(dropped) {
    const brought = await takeDropped(dropped);
    if (brought.length === 0) return;
    const isSaves = brought.length === 1 && (await isSaved(brought[0].file));
    if (isSaves || !this.machine.loaded.isDos) return this.#subjects.saves.openFile(brought[0].file);
    return this.#subjects.files.add(brought);
  }

  #refresh() {
    this.root.dataset.state = this.machine.state.kind;
    this.#caption.refresh(this.#tracker.hasUnstored);
    this.#bar.refresh();
    this.#sheets.refresh();
  }

  async #copyLink() {
    const link = await this.link();
    const field = element("input", { readonly: "", value: link, "aria-label": "The link" });
    const isCopied = await navigator.clipboard?.writeText(link).then(
      () => true,
      () => false,
    );
    this.#notices.say(isCopied ? "The link is copied." : "Copy this link:", field);
    if (!isCopied) field.select();
  }
}
