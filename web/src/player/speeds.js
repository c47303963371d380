// The list of speeds to choose from.

import { element } from "./dom.js";

/** @import { Speed } from "../index.d.ts" */

/** @type {[string, Speed][]} */
const NAMED_SPEEDS = [
  ["Auto speed", "auto"],
  ["Max speed", "max"],
  ["Pentium", 100_000],
  ["486", 24_000],
  ["386", 6_000],
  ["AT", 1_500],
  ["XT", 330],
  ["¼ XT", 80],
  ...[30, 15, 10, 5].map((fps) => /** @type {[string, Speed]} */ ([`${fps} steps/s`, { fps }])),
];

export class SpeedList {
  root = element("select", { "aria-label": "Speed" });

  /** @param {(speed: Speed) => void} choose */
  constructor(choose) {
    NAMED_SPEEDS.forEach(([label, speed]) => this.root.add(new Option(label, JSON.stringify(speed))));
    this.root.addEventListener("change", () => choose(JSON.parse(this.root.value)));
  }

  /** @param {Speed} speed */
  show(speed) {
    const value = JSON.stringify(speed);
    if (![...this.root.options].some((option) => option.value === value)) {
      this.root.add(new Option(typeof speed === "object" ? `${speed.fps} steps/s` : `${speed} cycles`, value));
    }
    this.root.value = value;
  }
}
