// The button that takes the PC back in time for as long as it is held.

import { element } from "./dom.js";
import { withIcon } from "./icons.js";

/** Milliseconds between the moments that are shown on the way, and what the shortest press counts for. */
const REWIND_STEP = 25;
const SHORTEST_REWIND = 250;

/**
 * @param {import("../machine.js").Machine} machine
 * @param {import("./notices.js").Notices} notices
 * @param {() => void} focusScreen
 */
export function rewindButton(machine, notices, focusScreen) {
  const root = withIcon(element("button", { type: "button", class: "jitdos-rewind" }), "rewind", "Rewind");
  let isHeld = false;
  let isRewinding = false;

  async function rewind() {
    const [start, wasPaused] = [performance.now(), machine.state.kind === "paused"];
    const back = (/** @type {boolean} */ isFirst) =>
      machine.ask("rewind", [Math.max(Math.round(performance.now() - start), SHORTEST_REWIND), isFirst]);
    let limit = await back(true);
    while (isHeld) {
      if (limit) notices.say(limit);
      await new Promise((resolve) => setTimeout(resolve, limit ? 8 * REWIND_STEP : REWIND_STEP));
      limit ??= await back(false);
    }
    if (limit) notices.say(limit);
    if (!wasPaused) await machine.resume();
  }

  async function begin() {
    if (isRewinding || root.disabled) return;
    isRewinding = true;
    root.classList.add("jitdos-held");
    notices.clear();
    await notices.attempt(rewind);
    root.classList.remove("jitdos-held");
    isRewinding = false;
  }

  root.addEventListener("pointerdown", ({ button, pointerId }) => {
    if (button !== 0) return;
    root.setPointerCapture(pointerId);
    isHeld = true;
    begin();
  });
  root.addEventListener("lostpointercapture", () => (isHeld = false));
  root.addEventListener("contextmenu", (event) => event.preventDefault());
  // The keyboard and a screen reader click without pointing, and go back a step at a time.
  root.addEventListener("click", ({ detail }) => (detail === 0 ? begin() : focusScreen()));
  return root;
}
