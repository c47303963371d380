// The choices that are seldom changed. They are the same for every game in this browser.

import { element } from "./dom.js";

const SENSITIVITY_KEY = "jitdos mouse sensitivity";

export class SettingsSheet {
  title = "Settings";
  root = element("div");
  #mouse;
  #touch;

  /**
   * @param {import("./mouse.js").Mouse} mouse
   * @param {import("./touch.js").TouchControls} touch
   */
  constructor(mouse, touch) {
    this.#mouse = mouse;
    this.#touch = touch;
  }

  /** Takes up what was chosen at an earlier visit. */
  recall() {
    try {
      this.#mouse.sensitivity = Number(localStorage.getItem(SENSITIVITY_KEY)) || 1;
    } catch {
      // Storage is refused, so nothing was stored.
    }
  }

  refresh() {
    if (this.root.hasChildNodes()) return;
    const shows = element("input", { type: "checkbox" });
    shows.checked = this.#touch.isShown;
    shows.addEventListener("change", () => this.#touch.show(shows.checked));
    // Each step of one doubles it.
    const value = `${Math.log2(this.#mouse.sensitivity)}`;
    const slider = element("input", { type: "range", min: "-2", max: "2", step: "0.25", value });
    slider.addEventListener("input", () => this.#setSensitivity(2 ** slider.valueAsNumber));
    this.root.append(
      element("label", { class: "jitdos-switch" }, shows, "Touch keys"),
      element("label", {}, "Mouse sensitivity", slider),
      element("p", {}, "For a game that steers by the mouse. A click on the picture captures it, and Esc lets it go."),
      element(
        "p",
        {},
        "On a touch screen the picture is then a touchpad: drag to move, tap to click, tap with two fingers for the " +
          "right button, and hold still to start dragging.",
      ),
    );
  }

  /** @param {number} sensitivity */
  #setSensitivity(sensitivity) {
    this.#mouse.sensitivity = sensitivity;
    try {
      localStorage.setItem(SENSITIVITY_KEY, `${sensitivity}`);
    } catch {
      // It then lasts as long as the page.
    }
  }
}
