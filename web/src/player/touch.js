// A game's keys for a touch screen: a pad of arrows that a thumb slides over, and buttons, which the user can add to.

import { SCAN_CODES, keyLabel, scanCodeOf } from "../keys.js";
import { element } from "./dom.js";

/** @import { Machine } from "../machine.js" */

const USUAL_TOUCH_KEYS = ["Escape", "Enter", "ControlLeft", "Space"];
/** Each arrow's key, sign and direction. */
const ARROWS = /** @type {const} */ ([
  ["ArrowUp", "▲", 0, -1],
  ["ArrowLeft", "◀\ufe0e", -1, 0],
  ["ArrowRight", "▶\ufe0e", 1, 0],
  ["ArrowDown", "▼", 0, 1],
]);
/** An arrow is pressed within 58 degrees of its direction, so the diagonals are narrow. */
const LEAST_COSINE = 0.53;
/** The share of the pad's width, around its centre, that presses nothing. */
const DEAD_ZONE = 0.1;
/** Milliseconds that a tap lasts at least. Many games look at the keys only at each timer tick. */
const SHORTEST_TAP = 60;

/**
 * @param {Machine} machine
 * @param {import("../index.d.ts").Key[]} keys
 */
export function touchControls(machine, keys = USUAL_TOUCH_KEYS) {
  const buttons = element("div", { class: "jitdos-touch jitdos-buttons" });
  const chooser = element("select", { "aria-label": "Add or remove a button" }, element("option", { value: "" }, "+"));
  chooser.append(...[...SCAN_CODES.values()].map((code) => element("option", { value: `${code}` }, keyLabel(code))));
  buttons.append(chooser);

  /** @param {number} code */
  function toggle(code) {
    const old = buttons.querySelector(`[data-key="${code}"]`);
    if (old) return old.remove();
    const key = new TouchKey(machine, code, keyLabel(code));
    track(key.root, (event) => key.hold(event !== null));
    chooser.before(key.root);
  }

  new Set(keys.map(scanCodeOf)).forEach(toggle);
  chooser.addEventListener("change", () => {
    toggle(Number(chooser.value));
    chooser.value = "";
  });
  return [arrowPad(machine), buttons];
}

/** @param {Machine} machine */
function arrowPad(machine) {
  const keys = ARROWS.map(([name, sign]) => new TouchKey(machine, scanCodeOf(name), sign));
  const pad = element("div", { class: "jitdos-touch jitdos-arrows" }, ...keys.map((key) => key.root));
  track(pad, (event) => {
    const { left, top, width, height } = pad.getBoundingClientRect();
    const [x, y] = event ? [(event.clientX - left) / width - 0.5, (event.clientY - top) / height - 0.5] : [0, 0];
    const distance = Math.hypot(x, y);
    ARROWS.forEach(([, , across, down], index) => {
      keys[index].hold(distance > DEAD_ZONE && (x * across + y * down) / distance > LEAST_COSINE);
    });
  });
  return pad;
}

/**
 * Reports where a finger is from when it lands on an element, and null when it is lifted.
 * @param {HTMLElement} target
 * @param {(event: PointerEvent | null) => void} report
 */
function track(target, report) {
  target.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    target.setPointerCapture(event.pointerId);
    report(event);
  });
  target.addEventListener("pointermove", (event) => target.hasPointerCapture(event.pointerId) && report(event));
  target.addEventListener("pointerup", () => report(null));
  target.addEventListener("pointercancel", () => report(null));
  target.addEventListener("contextmenu", (event) => event.preventDefault());
}

class TouchKey {
  #machine;
  #code;
  /** @type {number | undefined} */
  #pressedAt;
  #release = 0;

  /**
   * @param {Machine} machine
   * @param {number} code
   * @param {string} sign
   */
  constructor(machine, code, sign) {
    this.#machine = machine;
    this.#code = code;
    const attributes = { type: "button", tabindex: "-1", "aria-label": keyLabel(code), "data-key": `${code}` };
    this.root = element("button", attributes, sign);
    // A screen reader clicks without pointing.
    this.root.addEventListener("click", ({ detail }) => detail === 0 && [true, false].forEach((on) => this.hold(on)));
  }

  /** @param {boolean} isDown */
  hold(isDown) {
    this.root.classList.toggle("jitdos-held", isDown);
    if (isDown && this.#pressedAt === undefined) {
      clearTimeout(this.#release);
      this.#pressedAt = performance.now();
      this.#machine.press(this.#code);
    } else if (!isDown && this.#pressedAt !== undefined) {
      const rest = this.#pressedAt + SHORTEST_TAP - performance.now();
      this.#release = setTimeout(() => this.#machine.release(this.#code), rest);
      this.#pressedAt = undefined;
    }
  }
}
