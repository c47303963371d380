// The page's end of a machine. The PC itself is in a worker, so the page answers whatever the guest does.

import { scanCodeOf } from "./keys.js";

/** @import * as Api from "./index.d.ts" */

export const OUTPUT_KEPT = 100_000;

/** @implements {Api.Machine} */
export class Machine {
  /** @type {Api.State} */
  state = { kind: "empty" };
  /** @type {Api.Screen | null} */
  screen = null;
  output = "";
  /** @type {{ name: string, speed: Api.Speed }} What the last setup has turned out to be. */
  loaded = { name: "", speed: "auto" };
  #worker;
  /** Resolves once the worker has its wasm. */
  #ready;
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
    this.#ready = module
      ?.then((module) => worker.postMessage(module))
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
    this.loaded = await this.ask("load", setup);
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
    return this.ask("restart");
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
    return this.ask("saveState");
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

  /** @param {{ event?: keyof Api.Events | "started", detail?: any, reply?: unknown, error?: string }} message */
  #receive({ event, detail, reply, error }) {
    if (event === undefined) {
      const asker = this.#waiting.shift();
      return error === undefined ? asker?.resolve(reply) : asker?.reject(new Error(error));
    }
    if (event === "started") {
      this.output = "";
      return;
    }
    if (event === "state") this.state = detail;
    if (event === "output") {
      this.output += detail;
      if (this.output.length > 2 * OUTPUT_KEPT) this.output = this.output.slice(-OUTPUT_KEPT);
    }
    if (event === "screen") {
      const { pixels, top, width, height, text, mouse } = detail;
      let image = this.screen?.image;
      if (image?.width !== width || image?.height !== height) image = undefined;
      (image ??= new ImageData(width, height)).data.set(pixels, 4 * top * width);
      this.screen = detail = { image, changed: { top, height: pixels.length / 4 / width }, text, mouse };
      requestAnimationFrame(() => this.#worker.postMessage({ wantsScreen: true }));
    }
    this.#emit(event, detail);
  }

  /**
   * @param {keyof Api.Events} name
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

/**
 * Whether the program has more to do.
 * @param {Api.State} state
 */
export function isLive({ kind }) {
  return kind === "running" || kind === "paused";
}
