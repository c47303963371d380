// The line over the picture: what is running, how it stands, and how fast it goes.

import { element } from "./dom.js";

/** @import * as Api from "../index.d.ts" */

const SOUND_HINT = "Click or press a key for sound";

export class Caption {
  #name = element("strong", { class: "jitdos-name" }, "jitdos");
  #status = element("span", { role: "status" });
  #unstored = element("span", { class: "jitdos-unstored", hidden: "" }, "Not stored");
  #meter = element("span", { class: "jitdos-meter" });
  root = element("div", { class: "jitdos-caption" }, this.#name, this.#status, this.#unstored, this.#meter);
  /** @type {Api.Stats | undefined} */
  #before;
  #machine;
  #speaker;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {import("./speaker.js").Speaker} speaker
   */
  constructor(machine, speaker) {
    this.#machine = machine;
    this.#speaker = speaker;
    machine.on("sound", () => speaker.needsGesture && (this.#meter.textContent = SOUND_HINT));
  }

  /** @param {boolean} hasUnstored */
  refresh(hasUnstored) {
    const { state, loaded } = this.#machine;
    this.#name.textContent = loaded.name || "jitdos";
    this.#status.textContent = this.#status.title = stateText(state);
    this.#unstored.hidden = !hasUnstored;
    if (state.kind !== "running") this.#meter.textContent = "";
  }

  /** Shows the speed since the last call. */
  async measure() {
    const isRunning = () => this.#machine.state.kind === "running";
    const [before, now] = [this.#before, isRunning() ? await this.#machine.stats().catch(() => undefined) : undefined];
    this.#before = now;
    if (!now || !before || now.seconds <= before.seconds || !isRunning()) return;
    if (this.#speaker.needsGesture && this.#meter.textContent === SOUND_HINT) return;
    const mips = Math.max(now.instructions - before.instructions, 0) / (now.seconds - before.seconds) / 1e6;
    this.#meter.textContent = `${mips.toLocaleString("en", { maximumSignificantDigits: 2 })} MIPS`;
  }
}

/** @param {Api.State} state */
export function stateText(state) {
  switch (state.kind) {
    case "exited":
      return `The program has ended${state.status === 0 ? "" : `, with status ${state.status}`}.`;
    case "failed":
      return `The program has failed: ${state.message}`;
    default:
      return { empty: "", running: "", paused: "Paused.", stopped: "The program's time has ended." }[state.kind];
  }
}
