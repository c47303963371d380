// The PC's screen: a canvas, and over it a text screen's characters as real text, unseen until it is selected.

import { element } from "./dom.js";

export class Monitor {
  #canvas = element("canvas", { width: "720", height: "400", "aria-hidden": "true" });
  /** This, and a first row for its font, are made ready while the worker is still starting. */
  #context = this.#canvas.getContext("2d", { alpha: false });
  #text = element("div", { class: "jitdos-text" }, element("div", {}, " "));
  root = element(
    "div",
    { class: "jitdos-screen", tabindex: "0", role: "group", "aria-label": "The PC's screen. Shift+Tab leaves it." },
    this.#canvas,
    this.#text,
  );

  #shownWidth = 0;

  constructor() {
    new ResizeObserver(([{ contentRect }]) => {
      this.#shownWidth = contentRect.width;
      this.#chooseScaling();
    }).observe(this.#canvas);
  }

  /** Sharp pixels look uneven unless each has at least two of the display's. */
  #chooseScaling() {
    this.#canvas.classList.toggle("jitdos-sharp", this.#shownWidth * devicePixelRatio >= 2 * this.#canvas.width);
  }

  /** @param {import("../index.d.ts").Screen} screen */
  show({ image, changed, text, mouse }) {
    const canvas = this.#canvas;
    if (canvas.width !== image.width || canvas.height !== image.height) {
      [canvas.width, canvas.height] = [image.width, image.height];
      this.#chooseScaling();
    }
    this.#context?.putImageData(image, 0, 0, 0, changed.top, image.width, changed.height);
    this.root.dataset.mouse = mouse;
    this.#showText(text);
  }

  /** The picture, small, as a `data:` URL. */
  miniature() {
    const small = element("canvas", { width: "240", height: "180" });
    const context = /** @type {CanvasRenderingContext2D} */ (small.getContext("2d"));
    context.imageSmoothingQuality = "high";
    context.drawImage(this.#canvas, 0, 0, small.width, small.height);
    return small.toDataURL("image/jpeg", 0.85);
  }

  /**
   * Only the rows that change are touched, so a selection lasts.
   * @param {import("../index.d.ts").TextScreen | null} screen
   */
  #showText(screen) {
    const lines = screen?.text.split("\n").slice(0, -1) ?? [];
    const rows = this.#text.children;
    while (rows.length > lines.length) rows[rows.length - 1].remove();
    lines.forEach((line, index) => {
      const row = rows[index] ?? this.#text.appendChild(element("div"));
      if (row.textContent !== `${line}\n`) row.textContent = `${line}\n`;
    });
    if (screen) this.#text.style.cssText = `--columns: ${screen.columns}; --rows: ${screen.rows}`;
  }
}
