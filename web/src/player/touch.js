// A game's keys for a touch screen: a pad of arrows that a thumb slides over, and buttons, which the user can add to.

import { SCAN_CODES, keyLabel, scanCodeOf } from "../keys.js";
import { answer, transact } from "../storage/database.js";
import { element } from "./dom.js";

/** @import { Machine } from "../machine.js" */

const USUAL_TOUCH_KEYS = ["Escape", "Enter", "ControlLeft", "Space"];
/** With more buttons than this they are smaller. */
const ROOMY_KEYS = 5;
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

export class TouchControls {
  #arrows = element("div", { class: "jitdos-touch jitdos-arrows" });
  #buttons = element("div", { class: "jitdos-touch jitdos-buttons" });
  roots = [this.#arrows, this.#buttons];
  isShown = false;
  #player;
  #machine;
  #usual;
  #codes;
  /** @type {import("../storage/game.js").StoredGame | undefined} */
  #game;

  /**
   * @param {HTMLElement} player
   * @param {Machine} machine
   * @param {import("../index.d.ts").Key[]} keys
   */
  constructor(player, machine, keys = USUAL_TOUCH_KEYS) {
    this.#player = player;
    this.#machine = machine;
    this.#codes = this.#usual = [...new Set(keys.map(scanCodeOf))];
    this.show(matchMedia("(pointer: coarse)").matches);
  }

  /** @param {boolean} isShown */
  show(isShown) {
    this.isShown = isShown;
    this.#player.classList.toggle("jitdos-touching", isShown);
    if (!isShown) return;
    if (!this.#arrows.hasChildNodes()) fillArrowPad(this.#arrows, this.#machine);
    this.#drawButtons();
    if (this.#game) this.follow(this.#game);
  }

  /**
   * Shows the buttons that the user has chosen for a game.
   * @param {import("../storage/game.js").StoredGame} game
   */
  async follow(game) {
    this.#game = game;
    if (!this.isShown) return;
    const chosen = await transact("readonly", (store) => answer(store.get([game.id, "keys"]))).catch(() => undefined);
    if (`${chosen ?? this.#usual}` === `${this.#codes}`) return;
    this.#codes = chosen ?? this.#usual;
    this.#drawButtons();
  }

  #drawButtons() {
    const keys = this.#codes.map((code) => new TouchKey(this.#machine, code, keyLabel(code)));
    keys.forEach((key) => track(key.root, (event) => key.hold(event !== null)));
    const chooser = element(
      "select",
      { "aria-label": "Add or remove a button" },
      element("option", { value: "" }, "+"),
    );
    chooser.append(...[...SCAN_CODES.values()].map((code) => element("option", { value: `${code}` }, keyLabel(code))));
    chooser.addEventListener("change", () => this.#toggle(Number(chooser.value)));
    this.#buttons.replaceChildren(...keys.map((key) => key.root), chooser);
    this.#buttons.classList.toggle("jitdos-crowded", keys.length > ROOMY_KEYS);
  }

  /** @param {number} code */
  #toggle(code) {
    const [game, old] = [this.#game, this.#codes];
    const codes = (this.#codes = old.includes(code) ? old.filter((other) => other !== code) : [...old, code]);
    this.#drawButtons();
    // If the browser will not store them, they last as long as the page.
    game?.write((store) => store.put(codes, [game.id, "keys"])).catch(() => {});
  }
}

/**
 * @param {HTMLElement} pad
 * @param {Machine} machine
 */
function fillArrowPad(pad, machine) {
  const keys = ARROWS.map(([name, sign]) => new TouchKey(machine, scanCodeOf(name), sign));
  pad.append(...keys.map((key) => key.root));
  track(pad, (event) => {
    const { left, top, width, height } = pad.getBoundingClientRect();
    const [x, y] = event ? [(event.clientX - left) / width - 0.5, (event.clientY - top) / height - 0.5] : [0, 0];
    const distance = Math.hypot(x, y);
    ARROWS.forEach(([, , across, down], index) => {
      keys[index].hold(distance > DEAD_ZONE && (x * across + y * down) / distance > LEAST_COSINE);
    });
  });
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
