// All that the program has printed.

import { element } from "./dom.js";

export class OutputSheet {
  title = "Output";
  root = element("pre", { role: "log", tabindex: "0" });
  #machine;

  /** @param {import("../machine.js").Machine} machine */
  constructor(machine) {
    this.#machine = machine;
  }

  refresh() {
    const { root } = this;
    const [shown, { output }] = [root.textContent ?? "", this.#machine];
    const isAtEnd = root.scrollTop + root.clientHeight >= root.scrollHeight - 4;
    // Adding to the text keeps a selection in it.
    if (output.startsWith(shown)) root.append(output.slice(shown.length));
    else root.textContent = output;
    if (isAtEnd) root.scrollTop = root.scrollHeight;
  }

  /** Whether it can be laid out again at every change, without holding the page up. */
  get isShort() {
    return this.#machine.output.length < 10_000;
  }

  /** Whether some of it is no longer on the screen. */
  get hasUnseen() {
    const squeezed = (/** @type {string} */ text) => text.replace(/\s/g, "");
    return !squeezed(this.#machine.screen?.text?.text ?? "").includes(squeezed(this.#machine.output));
  }
}
