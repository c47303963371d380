// The panel that slides over the side of the picture, with one subject at a time.

import { button, element } from "./dom.js";
import { withIcon } from "./icons.js";

/**
 * @typedef {object} Sheet
 * @property {string} title
 * @property {HTMLElement} root
 * @property {() => unknown} refresh Brings it up to date. It is called only while it is shown.
 */

export class Sheets {
  root = element("section", { class: "jitdos-sheet", role: "dialog", tabindex: "-1", hidden: "" });
  /** @type {Sheet | undefined} */
  shown;
  #focusScreen;
  #notices;

  /**
   * @param {import("./notices.js").Notices} notices
   * @param {() => void} focusScreen
   */
  constructor(notices, focusScreen) {
    this.#notices = notices;
    this.#focusScreen = focusScreen;
    this.root.addEventListener("keydown", ({ key }) => key === "Escape" && this.close());
  }

  /** @param {Sheet} sheet */
  open(sheet) {
    const close = button("", () => this.close());
    close.className = "jitdos-icon";
    const header = element("header", {}, element("h2", {}, sheet.title), withIcon(close, "close", "Close"));
    this.root.replaceChildren(header, sheet.root);
    this.root.setAttribute("aria-label", sheet.title);
    this.root.hidden = false;
    this.shown = sheet;
    this.refresh();
  }

  /**
   * The button that opens a sheet, or closes it.
   * @param {Sheet} sheet
   */
  button(sheet) {
    return this.#notices.control(sheet.title, () => {
      if (this.shown === sheet) return this.close();
      this.open(sheet);
      this.root.focus({ preventScroll: true });
    });
  }

  close() {
    if (this.root.contains(document.activeElement)) this.#focusScreen();
    this.root.hidden = true;
    this.root.replaceChildren();
    this.shown = undefined;
  }

  refresh() {
    this.#notices.attempt(() => this.shown?.refresh());
  }
}
