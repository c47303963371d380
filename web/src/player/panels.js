// What folds out under the controls: all that the program has printed, and the files that it has written.

import { OUTPUT_KEPT, isLive } from "../machine.js";
import { button, element, offerDownload, sizeText } from "./dom.js";

/** @import { Machine } from "../machine.js" */

export class OutputPanel {
  #text = element("pre", { role: "log", tabindex: "0" });
  root = element("details", { hidden: "" }, element("summary", {}, "Output"), this.#text);

  /** @param {Machine} machine */
  constructor(machine) {
    machine.on("output", (more) => {
      const text = this.#text;
      const isAtEnd = this.root.open && text.scrollTop + text.clientHeight >= text.scrollHeight - 4;
      // The machine has dropped the start of it, if the lengths differ.
      if ((text.textContent ?? "").length + more.length === machine.output.length) text.append(more);
      else text.textContent = machine.output.slice(-2 * OUTPUT_KEPT);
      this.root.hidden = false;
      if (isAtEnd) text.scrollTop = text.scrollHeight;
    });
    machine.on("state", (state) => {
      if (machine.output === "") this.#text.replaceChildren();
      this.root.hidden = machine.output === "";
      // What is no longer on the screen would otherwise go unseen.
      const squeezed = (/** @type {string} */ text) => text.replace(/\s/g, "");
      if (!isLive(state))
        this.root.open ||= !squeezed(machine.screen?.text?.text ?? "").includes(squeezed(machine.output));
    });
  }
}

export class FilesPanel {
  #summary = element("summary");
  #list = element("ul");
  root = element("details", { hidden: "", open: "" }, this.#summary, this.#list);
  #machine;
  #report;
  #shown = "[]";

  /**
   * @param {Machine} machine
   * @param {(error: Error) => void} report
   */
  constructor(machine, report) {
    this.#machine = machine;
    this.#report = report;
    machine.on("state", () => this.refresh());
  }

  async refresh() {
    // A machine that is empty, or has crashed, has no files to offer.
    /** @type {{ name: string, size: number }[]} */
    const files = await this.#machine.writtenFiles().catch(() => []);
    if (JSON.stringify(files) === this.#shown) return;
    this.#shown = JSON.stringify(files);
    this.root.hidden = files.length === 0;
    this.#summary.textContent = `Files written (${files.length})`;
    const rows = files.map(({ name, size }) => {
      const get = button(`Download ${name}`, () => this.#download(name).catch(this.#report));
      return element("li", {}, get, " ", element("span", {}, sizeText(size)));
    });
    this.#list.replaceChildren(...rows);
  }

  /** @param {string} name */
  async #download(name) {
    offerDownload(name.replace(/.*[/:]/, ""), await this.#machine.readFile(name));
  }
}
