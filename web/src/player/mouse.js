// A mouse, a pen or a finger on the screen. One finger is the left button, and a second one is the right.

/** In the order of `MouseEvent.buttons`. */
const MOUSE_BUTTONS = /** @type {const} */ (["left", "right", "middle"]);
/** Milliseconds between a finger's arrival and its press, so that a program has seen where it is. */
const FINGER_DELAY = 40;

/**
 * @param {HTMLElement} screen
 * @param {import("../machine.js").Machine} machine
 */
export function attachMouse(screen, machine) {
  let held = 0;
  /** @type {Map<number, { x: number, y: number }>} */
  const fingers = new Map();
  const steers = () => machine.screen?.mouse === "steering" && machine.state.kind === "running";
  const isLocked = () => document.pointerLockElement === screen;

  /** @param {number} buttons */
  function hold(buttons) {
    MOUSE_BUTTONS.forEach((name, bit) => {
      if ((buttons ^ held) & (1 << bit)) machine.setMouseButton(name, (buttons & (1 << bit)) !== 0);
    });
    held = buttons;
  }

  /** @param {PointerEvent} event */
  function move({ clientX: x, clientY: y, movementX, movementY, pointerId }) {
    const { left, top, width, height } = screen.getBoundingClientRect();
    const before = fingers.get(pointerId);
    if (isLocked()) machine.moveMouseBy(movementX / width, movementY / height);
    else if (steers() && before) machine.moveMouseBy((x - before.x) / width, (y - before.y) / height);
    else if (!steers()) machine.moveMouse((x - left) / width, (y - top) / height);
    if (before) fingers.set(pointerId, { x, y });
  }

  /** @param {PointerEvent} event */
  function follow(event) {
    const isFinger = event.pointerType === "touch";
    if (isFinger && event.type === "pointerdown") fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    if (event.isPrimary && event.type !== "pointercancel") move(event);
    if (!isFinger) return steers() && !isLocked() ? undefined : hold(event.buttons);
    if (event.type === "pointermove") return;
    if (event.type !== "pointerdown") fingers.delete(event.pointerId);
    const buttons = Math.min(fingers.size, 2);
    if (!steers() || buttons === 0) setTimeout(hold, buttons === 0 ? 2 * FINGER_DELAY : FINGER_DELAY, buttons);
  }

  for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerup", "pointercancel"])) {
    screen.addEventListener(type, follow);
  }
  screen.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hold(0));
  screen.addEventListener("pointerdown", (event) => {
    // A browser may refuse, for instance just after Esc. The next click asks again.
    if (steers() && event.pointerType === "mouse") screen.requestPointerLock()?.catch(() => {});
  });
  screen.addEventListener("wheel", ({ deltaY }) => isLocked() && machine.tell("turnMouseWheel", Math.sign(deltaY)), {
    passive: true,
  });
  screen.addEventListener("contextmenu", (event) => machine.screen?.mouse === "unused" || event.preventDefault());
  for (const name of /** @type {const} */ (["screen", "state"])) {
    machine.on(name, () => isLocked() && !steers() && document.exitPointerLock());
  }
}
