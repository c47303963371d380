// The page's end of a machine. The PC itself is in a worker, so the page answers whatever the guest does.

import { scanCodeOf } from "./keys.js";

/** @import * as Api from "./index.d.ts" */

/**
 * What is running.
 * @typedef {object} Loaded
 * @property {string} name
 * @property {Api.Speed} speed
 * @property {boolean} hasLink Whether it is one file, which a link can hold.
 * @property {boolean} isDos Whether it runs under the built-in DOS, and so has drives of files.
 * @property {boolean} isUndecided Whether the user has yet to choose among a download's programs.
 * @property {string | null} disks Which disk is in each drive that has several.
 */

export const OUTPUT_KEPT = 100_000;

/** @implements {Api.Machine} */
export class Machine {
  /** @type {Api.State} */
  state = { kind: "empty" };
  /** @type {Api.Screen | null} */
  screen = null;
  output = "";
  /** @type {Loaded} */
  loaded = { name: "", speed: "auto", hasLink: false, isDos: false, isUndecided: false, disks: null };
  /** Whether a program that steers by the mouse is a system, which moves a pointer of its own by it. */
  isSystemsMouse = false;
  /** Carries out a load, by way of `send`. Other requests wait for it. */
  loader = (/** @type {Api.Setup} */ setup) => this.send("load", setup);
  /** Hears that there are changes to take, and not again until they have been taken. */
  onChanges = () => {};
  /** Hears that `loaded` has changed. */
  onLoaded = () => {};
  #worker;
  /** @type {Promise<unknown>} Resolves once the worker has its wasm, and any load is over. */
  #ready;
  /** @type {Api.Setup | undefined} */
  #setup;
  #hasCrashed = false;
  #events = new EventTarget();
  /** @type {{ resolve(reply: any): void, reject(error: Error): void }[]} The worker answers in order. */
  #waiting = [];
  /** @type {Error | undefined} */
  #gone;

  /**
   * @param {Worker} worker
   * @param {Promise<WebAssembly.Module>} [module] Unless the worker has its wasm already.
   */
  constructor(worker, module) {
    this.#worker = worker;
    worker.onmessage = ({ data }) => this.#receive(data);
    worker.onerror = (event) => this.#fail(`the worker has failed: ${event.message ?? "its script cannot be loaded"}`);
    this.#ready = Promise.resolve(module)
      .then((module) => module && worker.postMessage(module))
      .catch((error) => this.#fail(`jitdos cannot start: ${error.message}`));
  }

  /** @type {Api.Machine["on"]} */
  on(name, listener) {
    const relay = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
    this.#events.addEventListener(name, relay);
    return () => this.#events.removeEventListener(name, relay);
  }

  /** @param {Api.Setup} setup */
  async load(setup) {
    const loading = this.#ready.then(() => this.loader(setup));
    this.#ready = loading.catch(() => {});
    await loading;
    this.#setup = setup;
    this.#hasCrashed = false;
  }

  /** @returns {Promise<Api.State>} */
  ended() {
    return new Promise((resolve) => {
      const check = () => {
        if (isLive(this.state)) return;
        stop();
        resolve(this.state);
      };
      const stop = this.on("state", check);
      check();
    });
  }

  restart() {
    return this.#hasCrashed && this.#setup ? this.load(this.#setup) : this.ask("restart");
  }

  pause() {
    return this.ask("pause");
  }

  resume() {
    return this.ask("resume");
  }

  /** @param {Api.Speed} speed */
  setSpeed(speed) {
    return this.ask("setSpeed", speed);
  }

  /** @type {Api.Machine["press"]} */
  press(key, character) {
    this.tell("key", { scanCode: scanCodeOf(key), down: true, character });
  }

  /** @param {Api.Key} key */
  release(key) {
    this.tell("key", { scanCode: scanCodeOf(key), down: false });
  }

  releaseAll() {
    this.tell("releaseAll");
  }

  /** @param {string} text */
  type(text) {
    this.tell("type", text);
  }

  /** @type {Api.Machine["moveMouse"]} */
  moveMouse(x, y) {
    this.tell("moveMouse", [x, y]);
  }

  /** @type {Api.Machine["moveMouseBy"]} */
  moveMouseBy(x, y) {
    this.tell("moveMouseBy", [x, y]);
  }

  /** @type {Api.Machine["setMouseButton"]} */
  setMouseButton(button, down) {
    this.tell("setMouseButton", [button, down]);
  }

  writtenFiles() {
    return this.ask("writtenFiles");
  }

  /** @param {string} name */
  readFile(name) {
    return this.ask("readFile", name);
  }

  saveState() {
    return this.ask("saveState", true);
  }

  /** @param {Api.SavedState} state */
  loadState(state) {
    return this.ask("loadState", state);
  }

  stats() {
    return this.ask("stats");
  }

  destroy() {
    this.#end(new Error("the machine has been destroyed"), { kind: "empty" });
  }

  /**
   * Sends the worker a request. Most are those of the Rust side's `Request`.
   * @param {string} name
   * @param {unknown} [value]
   * @returns {Promise<any>}
   */
  async ask(name, value) {
    await this.#ready;
    return this.send(name, value);
  }

  /**
   * The same, even in the middle of a load.
   * @param {string} name
   * @param {unknown} [value]
   * @returns {Promise<any>}
   */
  async send(name, value) {
    if (this.#gone) throw this.#gone;
    this.#worker.postMessage({ name, value });
    return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
  }

  /**
   * Gives input, which is dropped unless a program is there to take it.
   * @param {string} name
   * @param {unknown} [value]
   */
  tell(name, value) {
    this.ask(name, value).catch((error) => isLive(this.state) && this.#emit("warning", error.message));
  }

  /** @param {{ event?: string, detail?: any, reply?: unknown, error?: string }} message */
  #receive({ event, detail, reply, error }) {
    if (event === undefined) {
      const asker = this.#waiting.shift();
      return error === undefined ? asker?.resolve(reply) : asker?.reject(new Error(error));
    }
    if (event === "changes") return this.onChanges();
    if (event === "crashed") return void (this.#hasCrashed = true);
    if (event === "started" || event === "described") {
      if (event === "started") this.output = "";
      this.loaded = detail;
      return this.onLoaded();
    }
    if (event === "state") this.state = detail;
    if (event === "output") detail = this.#addOutput(detail);
    if (event === "screen") {
      const { pixels, top, width, height, text, mouse } = detail;
      this.isSystemsMouse = mouse === "system";
      let image = this.screen?.image;
      if (image?.width !== width || image?.height !== height) image = undefined;
      (image ??= new ImageData(width, height)).data.set(pixels, 4 * top * width);
      const changed = { top, height: pixels.length / 4 / width };
      this.screen = detail = { image, changed, text, mouse: this.isSystemsMouse ? "steering" : mouse };
      requestAnimationFrame(() => this.#worker.postMessage({ wantsScreen: true }));
    }
    this.#emit(event, detail);
  }

  /**
   * A backspace takes a character of its line back. Gives what is left of the new text.
   * @param {string} text
   */
  #addOutput(text) {
    const [first, ...pieces] = text.split("\b");
    let added = first;
    for (const piece of pieces) {
      if (added === "") this.output = withoutLast(this.output);
      added = withoutLast(added) + piece;
    }
    this.output += added;
    if (this.output.length > 2 * OUTPUT_KEPT) this.output = this.output.slice(-OUTPUT_KEPT);
    return added;
  }

  /**
   * @param {string} name
   * @param {unknown} detail
   */
  #emit(name, detail) {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }

  /** @param {string} message */
  #fail(message) {
    this.#end(new Error(message), { kind: "failed", message });
  }

  /**
   * @param {Error} error
   * @param {Api.State} state
   */
  #end(error, state) {
    this.#worker.terminate();
    this.#worker.onmessage = null;
    this.#gone = error;
    this.#waiting.splice(0).forEach((asker) => asker.reject(error));
    this.#emit("state", (this.state = state));
  }
}

/** @param {string} text */
function withoutLast(text) {
  return text.endsWith("\n") ? text : text.slice(0, -1);
}

/**
 * Whether the program has more to do.
 * @param {Api.State} state
 */
export function isLive({ kind }) {
  return kind === "running" || kind === "paused";
}
