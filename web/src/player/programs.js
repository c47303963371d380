// Running another of the programs on the drives, or DOS's prompt. The drives stay as they are.

import { element } from "./dom.js";

export class ProgramsSheet {
  title = "Programs";
  #intro = element("p");
  #arguments = element("input", { spellcheck: "false", autocapitalize: "off", placeholder: "None" });
  #list = element("ul", { class: "jitdos-choices" });
  root = element("div", {}, this.#intro, element("label", {}, "Arguments", this.#arguments), this.#list);
  #shown = "";
  #machine;
  #notices;
  #onStarted;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {import("./notices.js").Notices} notices
   * @param {() => void} onStarted
   */
  constructor(machine, notices, onStarted) {
    this.#machine = machine;
    this.#notices = notices;
    this.#onStarted = onStarted;
  }

  async refresh() {
    const { isUndecided } = this.#machine.loaded;
    this.#intro.textContent = isUndecided
      ? "Which one is to run?"
      : "The one that you choose takes this one's place. Your files stay.";
    /** @type {string[]} */
    const names = await this.#machine.ask("programs");
    if (names.join("\n") === this.#shown && this.#list.hasChildNodes()) return;
    this.#shown = names.join("\n");
    const choices = names.map((name) => this.#choice(name.replace(/^C:\\/, ""), name));
    this.#list.replaceChildren(...choices, this.#choice("DOS prompt", "command"));
  }

  /**
   * @param {string} label
   * @param {string} name
   */
  #choice(label, name) {
    const start = async () => {
      await this.#machine.ask("start", [name, this.#arguments.value.trim()]);
      this.#arguments.value = "";
      this.#onStarted();
    };
    return element("li", {}, this.#notices.control(label, start));
  }
}
