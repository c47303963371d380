// The worker's loop: it runs the PC for a few milliseconds at a time, and serves the page between turns.

import { unpacked, unsorted } from "../unpack.js";
import { Core, Crash } from "./core.js";

/** @import * as Api from "../index.d.ts" */

/** Milliseconds between looks at a screen that has not changed. They grow with the time that it has stood still. */
const LOOK_PERIOD = 12;
const LONGEST_LOOK_PERIOD = 60;
/** Milliseconds for which output is gathered, so that a flood of it cannot keep the page busy. */
const OUTPUT_PERIOD = 50;
/** The requests that need no PC. */
const STATELESS = ["parseHex", "decodeLink"];
/** Those after which the PC runs from a new beginning, and those that change only what the player shows of it. */
const STARTING = ["restart", "start", "loadState", "undoLoad"];
const DESCRIBED = ["addFiles", "swapDisks"];
const INPUT = /^(key|type)$|Mouse/;

class Runner {
  #module;
  /** @type {Core | undefined} */
  #core;
  /** Whether the page has heard of changes that it has yet to take. */
  #hasToldOfChanges = false;
  #isRunning = false;
  #isPaused = false;
  /** Whether the page has shown the last screen. */
  #wantsScreen = true;
  #nextLook = 0;
  /** When the screen last changed, or the user did something. */
  #stillSince = 0;
  #nextOutput = 0;
  /** Unlike a timer, a message comes with no least delay. */
  #waker = new MessageChannel();
  #isWaking = false;
  #timer = 0;

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    this.#module = module;
    this.#waker.port1.onmessage = () => {
      this.#isWaking = false;
      try {
        if (this.#isRunning) this.#turn();
      } catch (error) {
        this.#crashed(/** @type {Error} */ (error));
      }
    };
  }

  /** @param {{ name: string, value: any, wantsScreen?: boolean }} message */
  receive({ name, value, wantsScreen }) {
    if (wantsScreen) {
      this.#wantsScreen = true;
    } else {
      try {
        postMessage({ reply: this.#serve(name, value) ?? undefined });
      } catch (error) {
        if (error instanceof Crash && name !== "load") this.#crashed(error);
        postMessage({ error: /** @type {Error} */ (error).message });
      }
    }
    this.#wake();
  }

  /**
   * @param {string} name
   * @param {any} value
   */
  #serve(name, value) {
    if (name === "load") return this.#load(value);
    if (STATELESS.includes(name)) return new Core(this.#module).call(name, value);
    if (name === "pause") return this.#isRunning ? this.#halt({ kind: "paused" }) : undefined;
    if (name === "resume") return this.#isPaused ? this.#go() : undefined;
    if (INPUT.test(name)) this.#stillSince = performance.now();
    const reply = this.#call(name, value);
    if (name === "takeChanges") this.#hasToldOfChanges = false;
    if (name === "addFiles") this.#tellOfChanges();
    if (name === "rewind") this.#halt({ kind: "paused" });
    if (STARTING.includes(name)) this.#started();
    if (DESCRIBED.includes(name)) postMessage({ event: "described", detail: this.#call("describe") });
    return reply;
  }

  /**
   * @param {string} name
   * @param {unknown} [value]
   */
  #call(name, value) {
    if (!this.#core) throw new Error("no program is loaded");
    return this.#core.call(name, value);
  }

  /**
   * Each program gets a new instance, since an instance's memory never shrinks.
   * @param {Api.Setup} setup
   */
  #load(setup) {
    const core = new Core(this.#module);
    core.call("load", setup);
    this.#core = core;
    this.#hasToldOfChanges = false;
    this.#started();
  }

  #started() {
    postMessage({ event: "started", detail: this.#call("describe") });
    this.#go();
  }

  #tellOfChanges() {
    if (!this.#hasToldOfChanges) postMessage({ event: "changes" });
    this.#hasToldOfChanges = true;
  }

  #go() {
    this.#call("resume");
    this.#enter({ kind: "running" });
  }

  /** @param {Api.State} state */
  #halt(state) {
    this.#passOutput();
    this.#passScreen(true);
    this.#enter(state);
  }

  /** @param {Error} error */
  #crashed({ message }) {
    this.#core = undefined;
    postMessage({ event: "crashed" });
    this.#enter({ kind: "failed", message });
  }

  /** @param {Api.State} state */
  #enter(state) {
    [this.#isRunning, this.#isPaused] = [state.kind === "running", state.kind === "paused"];
    postMessage({ event: "state", detail: state });
  }

  #wake() {
    clearTimeout(this.#timer);
    if (this.#isRunning && !this.#isWaking) this.#waker.port2.postMessage(null);
    this.#isWaking ||= this.#isRunning;
  }

  #turn() {
    const { nap, ending, sounds, hasChanges } = this.#call("run");
    for (const { start, samples } of sounds) {
      postMessage(
        { event: "sound", detail: { start, samples: new Int16Array(samples.buffer) } },
        { transfer: [samples.buffer] },
      );
    }
    if (hasChanges) this.#tellOfChanges();
    if (ending) return this.#halt(ending);
    const now = performance.now();
    if (now >= this.#nextOutput) this.#passOutput();
    if (this.#wantsScreen && now >= this.#nextLook) this.#passScreen(false);
    if (nap < 1) return this.#wake();
    this.#timer = setTimeout(() => this.#wake(), nap);
  }

  #passOutput() {
    const detail = this.#call("takeOutput");
    if (detail === "") return;
    this.#nextOutput = performance.now() + OUTPUT_PERIOD;
    postMessage({ event: "output", detail });
  }

  /** @param {boolean} isLast */
  #passScreen(isLast) {
    const detail = this.#call("takeScreen", isLast);
    const now = performance.now();
    if (detail) this.#stillSince = now;
    this.#nextLook = detail ? 0 : now + Math.min(LOOK_PERIOD + (now - this.#stillSince) / 16, LONGEST_LOOK_PERIOD);
    this.#wantsScreen &&= !detail;
    if (detail) postMessage({ event: "screen", detail }, { transfer: [detail.pixels.buffer] });
  }
}

/** @param {WebAssembly.Module | string} wasm As a page holds it, if it is a string. */
async function startRunner(wasm) {
  return new Runner(typeof wasm === "string" ? new WebAssembly.Module(unsorted(await unpacked(wasm))) : wasm);
}

// The first message is the wasm.
onmessage = ({ data }) => {
  const started = startRunner(data);
  onmessage = ({ data }) => started.then((runner) => runner.receive(data), reportError);
};
