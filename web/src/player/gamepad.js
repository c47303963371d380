// The first gamepad, as the PC's joystick. Browsers tell of one only once a button of it has been pressed.

/**
 * Gives the function that starts looking for one.
 * @param {import("../machine.js").Machine} machine
 * @param {AbortSignal} signal
 */
export function attachGamepad(machine, signal) {
  /** @type {string | undefined} */
  let told;
  let isPolling = false;

  function poll() {
    const pad = signal.aborted ? null : navigator.getGamepads().find(Boolean);
    const down = (/** @type {number} */ number) => pad?.buttons[number]?.pressed ?? false;
    // In the standard layout, buttons 12 to 15 are the arrows up, down, left and right.
    const arrows = [+down(15) - +down(14), +down(13) - +down(12), 0, 0];
    const held = pad && [arrows.map((arrow, axis) => arrow || (pad.axes[axis] ?? 0)), [0, 1, 2, 3].map(down)];
    if (told !== (told = JSON.stringify(held))) machine.tell("setJoystick", held);
    isPolling = Boolean(pad);
    if (isPolling) requestAnimationFrame(poll);
  }

  const wake = () => isPolling || poll();
  machine.on("state", () => (told = undefined));
  return () => addEventListener("gamepadconnected", wake, { signal });
}
