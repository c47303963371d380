// The row of controls. Its height never changes. Where it is narrow, those that are used less fold into a menu.

import { isLive } from "../machine.js";
import { button, element } from "./dom.js";
import { withIcon } from "./icons.js";
import { rewindButton } from "./rewind.js";
import { SpeedList } from "./speeds.js";

/** @import { Sheet } from "./sheets.js" */

/**
 * What the controls act on.
 * @typedef {object} BarParts
 * @property {HTMLElement} player
 * @property {import("../machine.js").Machine} machine
 * @property {import("./notices.js").Notices} notices
 * @property {import("./sheets.js").Sheets} sheets
 * @property {Record<"saves" | "files" | "programs" | "output" | "settings", Sheet>} subjects
 * @property {import("./states.js").States} states
 * @property {import("./speaker.js").Speaker} speaker
 * @property {HTMLElement} typing
 * @property {() => void} focusScreen
 * @property {(() => Promise<void>) | undefined} copyLink
 * @property {(() => void) | undefined} toggleOpener
 */

export class Bar {
  #parts;
  #controls;
  #speeds;

  /** @param {BarParts} parts */
  constructor(parts) {
    const { machine, notices, sheets, subjects, states, speaker } = (this.#parts = parts);
    const control = notices.control.bind(notices);
    const controls = (this.#controls = {
      pause: control("", () => (machine.state.kind === "paused" ? machine.resume() : machine.pause())),
      rewind: rewindButton(machine, notices, parts.focusScreen),
      save: control("", () => states.save()),
      load: control("", () => this.#load()),
      swap: control("Swap disk", () =>
        machine.ask("swapDisks").then(() => notices.say(`In the drive: ${machine.loaded.disks}`)),
      ),
      saves: sheets.button(subjects.saves),
      files: sheets.button(subjects.files),
      programs: sheets.button(subjects.programs),
      output: sheets.button(subjects.output),
      link: control("Copy link", () => parts.copyLink?.()),
      open: control("Open", () => parts.toggleOpener?.()),
      settings: sheets.button(subjects.settings),
      restart: control("Restart", () => this.#restart()),
      mute: control("", () => this.setMuted(!speaker.isMuted)),
      keyboard: button("", () => parts.typing.focus()),
      full: control("", () => this.#toggleFullScreen()),
    });
    const { pause, rewind, save, load, mute, keyboard, full, ...others } = controls;
    this.#speeds = new SpeedList((speed) => notices.attempt(() => machine.setSpeed(speed).then(parts.focusScreen)));
    const more = element("div", { class: "jitdos-more" }, this.#speeds.root, ...Object.values(others));
    const menu = button("", () => menu.setAttribute("aria-expanded", `${menu.ariaExpanded !== "true"}`));
    const fold = () => menu.setAttribute("aria-expanded", "false");
    fold();
    more.addEventListener("click", ({ target }) => target instanceof HTMLButtonElement && fold());
    more.addEventListener("change", fold);
    parts.player.addEventListener("pointerdown", (event) => {
      if (![more, menu].some((part) => event.composedPath().includes(part))) fold();
    });
    withIcon(save, "save", "Save");
    withIcon(load, "load", "Load");
    withIcon(keyboard, "keyboard", "Keyboard").classList.add("jitdos-touch");
    withIcon(menu, "menu", "Menu").classList.add("jitdos-menu");
    mute.classList.add("jitdos-mute");
    for (const plain of [mute, keyboard, full, menu]) plain.classList.add("jitdos-icon");
    this.root = element("div", { class: "jitdos-bar" }, pause, rewind, save, load, more, mute, keyboard, full, menu);
    this.setMuted(false);
    this.showFullScreen(false);
  }

  refresh() {
    const { machine, copyLink, toggleOpener } = this.#parts;
    const { pause, rewind, save, load, swap, saves, files, programs, output, link, open, restart } = this.#controls;
    const { state, loaded } = machine;
    const isPaused = state.kind === "paused" && !rewind.classList.contains("jitdos-held");
    withIcon(pause, isPaused ? "play" : "pause", isPaused ? "Resume" : "Pause");
    pause.disabled = save.disabled = !isLive(state);
    for (const control of [rewind, load, saves, files, programs, output, restart, this.#speeds.root])
      control.disabled = state.kind === "empty";
    swap.hidden = !loaded.disks;
    programs.hidden = !loaded.isDos;
    link.hidden = !copyLink || !loaded.hasLink;
    open.hidden = !toggleOpener;
  }

  /** @param {import("../index.d.ts").Speed} speed */
  showSpeed(speed) {
    this.#speeds.show(speed);
  }

  /** @param {boolean} isMuted */
  setMuted(isMuted) {
    this.#parts.speaker.isMuted = isMuted;
    withIcon(this.#controls.mute, isMuted ? "muted" : "sound", isMuted ? "Unmute" : "Mute");
  }

  /** @param {boolean} isFull */
  showFullScreen(isFull) {
    this.#parts.player.classList.toggle("jitdos-full", isFull);
    withIcon(this.#controls.full, isFull ? "shrink" : "enlarge", isFull ? "Leave full screen" : "Full screen");
  }

  async #load() {
    const { states, notices, sheets, subjects } = this.#parts;
    if (await states.load()) return;
    sheets.open(subjects.saves);
    notices.say("Nothing has been saved to a slot yet.");
  }

  #restart() {
    const { machine, notices } = this.#parts;
    if (!isLive(machine.state)) return machine.restart();
    const question = `Restart ${machine.loaded.name}? Its files stay, and what it has not saved is lost.`;
    notices.confirm(question, "Restart now", () => machine.restart());
  }

  async #toggleFullScreen() {
    const { player } = this.#parts;
    if (document.fullscreenElement === player) return document.exitFullscreen();
    // An iPhone has no full screen for pages, so the player fills the window.
    if (!document.fullscreenEnabled) return this.showFullScreen(!player.classList.contains("jitdos-full"));
    // Browsers have two ways to let a short Esc reach the program, so that only a long one leaves. Some have neither.
    await player.requestFullscreen(/** @type {FullscreenOptions} */ ({ keyboardLock: "browser" }));
    await /** @type {any} */ (navigator).keyboard?.lock?.(["Escape", "KeyW"]).catch(() => {});
  }
}
