// A mouse, a pen or a finger on the screen.
//
// Most programs are told where it points. One that steers by movements captures a mouse, and makes the screen a
// touchpad: a drag moves, a tap clicks, and a tap of two fingers is the right button.

/** @import { Machine } from "../machine.js" */

/** In the order of `MouseEvent.buttons`. */
const MOUSE_BUTTONS = /** @type {const} */ (["left", "right", "middle"]);
/** Milliseconds between a finger's arrival and its press, so that a program has seen where it is. */
const FINGER_DELAY = 40;
/** Milliseconds for which a tap holds its button, and after which a finger that is still holds it, to drag. */
const TAP_LENGTH = 90;
const LONG_PRESS = 450;
/** Pixels that a finger may slip and still be tapping. */
const TAP_SLIP = 10;
/** Milliseconds for which a browser may refuse to capture the mouse again. */
const REFUSAL_TIME = 2000;
/** The pixels of movement that a game takes as the width and height of its screen, however large the picture is. */
const STEERING_SPAN = { mouse: [200, 150], touch: [80, 150] };

export class Mouse {
  /** A factor on the movements of a mouse that steers. */
  sensitivity = 1;
  #screen;
  #machine;
  #held = 0;
  /** @type {Map<number, { x: number, y: number }>} Where each finger, or a mouse that is not captured, was last. */
  #places = new Map();
  /** The touch that is going on: its most fingers at once, how far it has moved, and its wait for a long press. */
  #touch = { fingers: 0, slip: 0, timer: 0, isDragging: false };
  /** Taps take turns, so that a quick double tap is two clicks. */
  #taps = Promise.resolve();
  /** An iPad has no capturing, and a frame may be denied it. */
  #canCapture = "requestPointerLock" in Element.prototype;
  /** @type {number | undefined} */
  #refusedSince;

  /**
   * @param {HTMLElement} screen
   * @param {Machine} machine
   */
  constructor(screen, machine) {
    this.#screen = screen;
    this.#machine = machine;
    for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
      screen.addEventListener(type, (event) =>
        event.pointerType === "touch" ? this.#finger(event) : this.#mouse(event),
      );
    }
    screen.addEventListener("pointerleave", ({ pointerType, pointerId }) => {
      if (pointerType === "touch") return;
      this.#places.delete(pointerId);
      this.#hold(0);
    });
    const turn = (/** @type {WheelEvent} */ { deltaY }) => machine.tell("turnMouseWheel", Math.sign(deltaY));
    screen.addEventListener("wheel", (event) => this.#isCaptured && turn(event), { passive: true });
    screen.addEventListener("contextmenu", (event) => machine.screen?.mouse === "unused" || event.preventDefault());
    for (const name of /** @type {const} */ (["screen", "state"])) {
      machine.on(name, () => this.#isCaptured && !this.#steers && document.exitPointerLock());
    }
  }

  get #steers() {
    return this.#machine.screen?.mouse === "steering" && this.#machine.state.kind === "running";
  }

  get #isCaptured() {
    return document.pointerLockElement === this.#screen;
  }

  /** @param {number} buttons */
  #hold(buttons) {
    MOUSE_BUTTONS.forEach((name, bit) => {
      if ((buttons ^ this.#held) & (1 << bit)) this.#machine.setMouseButton(name, (buttons & (1 << bit)) !== 0);
    });
    this.#held = buttons;
  }

  /** @param {PointerEvent} event */
  #point({ clientX, clientY }) {
    const { left, top, width, height } = this.#screen.getBoundingClientRect();
    this.#machine.moveMouse((clientX - left) / width, (clientY - top) / height);
  }

  /**
   * A system's pointer keeps pace with the hand.
   * @param {number} x
   * @param {number} y
   * @param {keyof typeof STEERING_SPAN} kind
   */
  #steer(x, y, kind) {
    const { clientWidth, clientHeight } = this.#screen;
    const [width, height] = this.#machine.isSystemsMouse ? [clientWidth, clientHeight] : STEERING_SPAN[kind];
    const [across, down] = [(x / width) * this.sensitivity, (y / height) * this.sensitivity];
    // The PC takes at most a screen's length at a time.
    const steps = Math.ceil(Math.max(Math.abs(across), Math.abs(down)));
    for (let step = 0; step < steps; step++) this.#machine.moveMouseBy(across / steps, down / steps);
  }

  /**
   * How far a pointer has come since it was last seen.
   * @param {PointerEvent} event
   */
  #movement({ pointerId, clientX: x, clientY: y }) {
    const before = this.#places.get(pointerId) ?? { x, y };
    this.#places.set(pointerId, { x, y });
    return [x - before.x, y - before.y];
  }

  /** @param {PointerEvent} event */
  #mouse(event) {
    if (event.type === "pointercancel") return this.#hold(0);
    if (!this.#steers) {
      this.#point(event);
    } else if (this.#isCaptured) {
      this.#steer(event.movementX, event.movementY, "mouse");
    } else if (this.#canCapture && event.pointerType === "mouse") {
      return event.type === "pointerdown" && this.#capture();
    } else {
      const [x, y] = this.#movement(event);
      this.#steer(x, y, "mouse");
    }
    this.#hold(event.buttons);
  }

  async #capture() {
    const asked = performance.now();
    try {
      await this.#screen.requestPointerLock();
      this.#refusedSince = undefined;
    } catch {
      // A browser refuses for a moment after Esc. One that goes on refusing never will allow it.
      this.#refusedSince ??= asked;
      this.#canCapture = asked - this.#refusedSince < REFUSAL_TIME;
    }
  }

  /** @param {PointerEvent} event */
  #finger(event) {
    const [x, y] = this.#movement(event);
    const isLifted = event.type === "pointerup" || event.type === "pointercancel";
    if (isLifted) this.#places.delete(event.pointerId);
    if (this.#steers) return this.#touchpad(event, x, y);
    if (event.isPrimary && event.type !== "pointercancel") this.#point(event);
    if (event.type === "pointermove") return;
    const buttons = Math.min(this.#places.size, 2);
    setTimeout(() => this.#hold(buttons), buttons === 0 ? 2 * FINGER_DELAY : FINGER_DELAY);
  }

  /**
   * @param {PointerEvent} event
   * @param {number} x
   * @param {number} y
   */
  #touchpad({ type, isPrimary }, x, y) {
    const touch = this.#touch;
    if (type === "pointerdown") {
      clearTimeout(touch.timer);
      touch.fingers = Math.max(touch.fingers, this.#places.size);
      if (touch.fingers === 1) touch.timer = setTimeout(() => this.#startDragging(), LONG_PRESS);
    } else if (type === "pointermove") {
      touch.slip += Math.hypot(x, y);
      if (touch.slip > TAP_SLIP) clearTimeout(touch.timer);
      if (this.#places.size === 1 || isPrimary) this.#steer(x, y, "touch");
    } else if (this.#places.size === 0) {
      clearTimeout(touch.timer);
      const isTap = type === "pointerup" && !touch.isDragging && touch.slip <= TAP_SLIP * touch.fingers;
      if (isTap) this.#click(Math.min(touch.fingers, 2));
      else this.#hold(0);
      this.#touch = { fingers: 0, slip: 0, timer: 0, isDragging: false };
    }
  }

  #startDragging() {
    this.#touch.isDragging = true;
    this.#hold(1);
  }

  /** @param {number} buttons */
  #click(buttons) {
    for (const held of [buttons, 0]) {
      this.#taps = this.#taps.then(() => {
        this.#hold(held);
        return new Promise((resolve) => setTimeout(resolve, held ? TAP_LENGTH : FINGER_DELAY));
      });
    }
  }
}
