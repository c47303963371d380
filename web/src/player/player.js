// A machine with its screen and controls.

import { isLive } from "../machine.js";
import { button, element } from "./dom.js";
import { attachGamepad } from "./gamepad.js";
import { attachKeyboard, typingField } from "./keyboard.js";
import { Monitor } from "./monitor.js";
import { attachMouse } from "./mouse.js";
import { Opener } from "./opener.js";
import { FilesPanel, OutputPanel } from "./panels.js";
import { Saves } from "./saves.js";
import { Speaker } from "./speaker.js";
import { SpeedList } from "./speeds.js";
import { touchControls } from "./touch.js";

/** @import * as Api from "../index.d.ts" */
/** @import { Machine } from "../machine.js" */

/** Milliseconds between measurements of the speed, and looks for written files. */
const METER_PERIOD = 1000;

/** @implements {Api.Player} */
export class Player {
  root = element("div", { class: "jitdos" });
  /** @type {Api.Setup} The PC on which a visitor's programs run. */
  defaults = {};
  #monitor = new Monitor();
  #speaker = new Speaker();
  #name = element("strong", { class: "jitdos-name" });
  #status = element("span", { role: "status" });
  #meter = element("span", { class: "jitdos-meter" });
  #notice = element("p", { class: "jitdos-notice", role: "alert" });
  #pause = this.#control("Pause", () =>
    this.machine.state.kind === "paused" ? this.machine.resume() : this.machine.pause(),
  );
  #restart = this.#control("Restart", () => this.machine.restart());
  #save = this.#control("Save", () => this.#saves.save());
  #load = this.#control("Load", () => this.#saves.load());
  #mute = this.#control("Mute", () => this.#setMuted(!this.#speaker.isMuted));
  #copyLink = this.#control("Copy link", () => this.#copy());
  #speeds = new SpeedList((speed) => this.machine.setSpeed(speed).then(() => this.focus(), this.#report));
  /** @type {Opener | undefined} */
  #opener;
  #files;
  #saves;
  #playerUrl;
  /** Ends what was added outside the root. */
  #lifetime = new AbortController();

  /**
   * @param {Element} parent
   * @param {Machine} machine
   * @param {Api.PlayerOptions} options
   */
  constructor(parent, machine, { open = false, touchKeys, playerUrl }) {
    this.machine = machine;
    this.#playerUrl = playerUrl;
    this.#files = new FilesPanel(machine, this.#report);
    this.#saves = new Saves(machine, (...parts) => this.#say(...parts), this.#report);
    this.#copyLink.hidden = !open && playerUrl === undefined;
    const screen = this.#monitor.root;
    const typing = screen.appendChild(typingField(machine));
    const stage = element("div", { class: "jitdos-stage" }, screen);
    const keyboard = button("Keyboard", () => typing.focus());
    keyboard.className = "jitdos-touch";
    const controls = element("div", { class: "jitdos-controls" }, this.#pause, this.#restart, this.#speeds.root);
    controls.append(
      this.#save,
      this.#load,
      this.#mute,
      this.#control("Full screen", () => this.#toggleFullScreen()),
      this.#control("Touch keys", () => this.root.classList.toggle("jitdos-touching")),
      keyboard,
      this.#copyLink,
    );
    const caption = element("div", { class: "jitdos-caption" }, this.#name, this.#status, this.#meter);
    const panels = element("div", { class: "jitdos-panels" }, this.#files.root, new OutputPanel(machine).root);
    const bar = element("div", { class: "jitdos-bar" }, caption, controls, this.#notice);
    this.root.append(stage, ...touchControls(machine, touchKeys), bar, panels);
    this.root.classList.toggle("jitdos-touching", matchMedia("(pointer: coarse)").matches);
    if (open) this.#offerOpening(stage, controls);
    parent.append(this.root);

    attachKeyboard(screen, machine);
    attachMouse(screen, machine);
    this.#listen();
    this.#showState(machine.state);
    this.#startMeter();
  }

  /** @param {Api.Setup} setup */
  load(setup) {
    return this.present(setup, this.machine.load(setup));
  }

  /**
   * Shows a program that the machine has been asked to load.
   * @param {Api.Setup} setup
   * @param {Promise<void>} loading
   */
  async present(setup, loading) {
    await loading.catch(this.#rethrow);
    const { name, speed } = this.machine.loaded;
    this.#name.textContent = name;
    this.#speeds.show(speed);
    this.#saves.startProgram(name, (setup.program ?? setup.boot)?.bytes ?? setup.state);
    if (setup.mute) this.#setMuted(true);
    this.#say("");
    if (this.#opener) this.#opener.root.hidden = true;
    this.root.dispatchEvent(new CustomEvent("named", { detail: this.#name.textContent }));
  }

  /** @param {string} link */
  async openLink(link) {
    await this.load({ ...this.defaults, program: await this.machine.ask("decodeLink", link).catch(this.#rethrow) });
  }

  link() {
    return this.machine.ask("encodeLink", this.#playerUrl ?? location.href);
  }

  focus() {
    this.#monitor.root.focus({ preventScroll: true });
  }

  destroy() {
    this.#lifetime.abort();
    this.machine.destroy();
    this.#speaker.close();
    this.root.remove();
  }

  /**
   * A button that gives the keyboard back to the program, unless it was the keyboard that pressed it.
   * @param {string} label
   * @param {() => unknown} action
   */
  #control(label, action) {
    const made = button(label, async () => {
      this.#say("");
      try {
        await action();
      } catch (error) {
        this.#report(/** @type {Error} */ (error));
      }
    });
    made.addEventListener("click", ({ detail }) => detail > 0 && this.focus());
    return made;
  }

  /**
   * @param {Element} stage
   * @param {Element} controls
   */
  #offerOpening(stage, controls) {
    const load = (/** @type {Api.Setup} */ setup) => this.load({ ...this.defaults, ...setup }).then(() => this.focus());
    const opener = new Opener(this.machine, load, this.#report);
    this.#opener = opener;
    stage.append(opener.root);
    controls.append(
      this.#control("Open", () => (opener.root.hidden = !opener.root.hidden && this.machine.state.kind !== "empty")),
    );
  }

  #listen() {
    const { machine, root } = this;
    machine.on("state", (state) => this.#showState(state));
    machine.on("screen", (screen) => this.#monitor.show(screen));
    machine.on("warning", (warning) => this.#say(sentence(warning)));
    machine.on("sound", (sound) => {
      this.#speaker.play(sound);
      if (this.#speaker.needsGesture) this.#meter.textContent = "Click or press a key for sound";
    });
    for (const type of ["keydown", "mousedown", "touchend", "click"]) {
      root.addEventListener(type, () => this.#speaker.allow(), { capture: true });
    }
    // Listening for gamepads has the browser poll them, which a page that is only looked at need not pay for.
    const findGamepad = attachGamepad(machine, this.#lifetime.signal);
    for (const type of ["keydown", "pointermove"]) root.addEventListener(type, findGamepad, { once: true });
    root.addEventListener("dragover", (event) => event.preventDefault());
    root.addEventListener("drop", (event) => {
      event.preventDefault();
      const dropped = event.dataTransfer;
      if (dropped && this.#opener) this.#opener.openDropped(dropped);
      else if (dropped?.files[0]) this.#saves.loadFile(dropped.files[0]);
    });
    root.addEventListener("paste", (event) => {
      if (!event.clipboardData || event.target instanceof HTMLTextAreaElement) return;
      event.preventDefault();
      if (this.#opener && (!this.#opener.root.hidden || !isLive(machine.state)))
        this.#opener.openDropped(event.clipboardData);
      else machine.type(event.clipboardData.getData("text/plain"));
    });
    const onFullScreen = () => root.classList.toggle("jitdos-full", document.fullscreenElement === root);
    document.addEventListener("fullscreenchange", onFullScreen, { signal: this.#lifetime.signal });
  }

  /** @param {Api.State} state */
  #showState(state) {
    this.root.dataset.state = state.kind;
    this.#status.textContent = stateText(state);
    this.#meter.textContent = "";
    this.#pause.textContent = state.kind === "paused" ? "Resume" : "Pause";
    this.#pause.disabled = !isLive(state);
    for (const control of [this.#restart, this.#save, this.#load, this.#copyLink, this.#speeds.root])
      control.disabled = state.kind === "empty";
  }

  #startMeter() {
    /** @type {Api.Stats | undefined} */
    let before;
    const timer = setInterval(async () => {
      const now = this.machine.state.kind === "running" ? await this.machine.stats().catch(() => undefined) : undefined;
      if (now && before && now.seconds > before.seconds && this.machine.state.kind === "running") {
        const mips = (now.instructions - before.instructions) / (now.seconds - before.seconds) / 1e6;
        if (!this.#speaker.needsGesture || !this.#meter.textContent?.endsWith("sound")) {
          this.#meter.textContent = `${mips.toLocaleString("en", { maximumSignificantDigits: 2 })} MIPS`;
        }
      }
      before = now;
      if (now) this.#files.refresh();
    }, METER_PERIOD);
    this.#lifetime.signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** @param {boolean} isMuted */
  #setMuted(isMuted) {
    this.#speaker.isMuted = isMuted;
    this.#mute.textContent = isMuted ? "Unmute" : "Mute";
  }

  async #toggleFullScreen() {
    if (document.fullscreenElement === this.root) return document.exitFullscreen();
    // An iPhone has no full screen for pages, so the player fills the window.
    if (!document.fullscreenEnabled) return this.root.classList.toggle("jitdos-full");
    await this.root.requestFullscreen();
    // Where a browser offers this, a short Esc reaches the program, and a long one leaves.
    await /** @type {any} */ (navigator).keyboard?.lock(["Escape", "KeyW"]).catch(() => {});
  }

  async #copy() {
    const link = await this.link();
    const field = element("input", { readonly: "", value: link, "aria-label": "The link" });
    const isCopied = await navigator.clipboard?.writeText(link).then(
      () => true,
      () => false,
    );
    this.#say(isCopied ? "The link is copied." : "Copy this link:", field);
    if (!isCopied) field.select();
  }

  /** @param {...(string | Node)} parts */
  #say(...parts) {
    this.#notice.replaceChildren(...parts.filter((part) => part !== ""));
  }

  get #report() {
    return (/** @type {Error} */ error) => this.#say(sentence(error.message));
  }

  get #rethrow() {
    return (/** @type {Error} */ error) => {
      this.#report(error);
      throw error;
    };
  }
}

/** @param {Api.State} state */
function stateText(state) {
  switch (state.kind) {
    case "exited":
      return `The program has ended${state.status === 0 ? "" : `, with status ${state.status}`}.`;
    case "failed":
      return `The program has failed: ${state.message}`;
    default:
      return { empty: "", running: "", paused: "Paused.", stopped: "The program's time has ended." }[state.kind];
  }
}

/**
 * A message starts with a capital, unless it starts with a file's name.
 * @param {string} message
 */
function sentence(message) {
  return message.replace(
    /^(the|that|this|there|none|no|an?|it|cannot) /,
    (word) => word[0].toUpperCase() + word.slice(1),
  );
}
