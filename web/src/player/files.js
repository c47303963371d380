// The files that the program has written, to download, and a way to add more.

import { chooseFiles, readBrought } from "./brought.js";
import { element, offerDownload, sizeText } from "./dom.js";

/** @import { Brought } from "./brought.js" */

/** A longer list helps nobody, and would hold the page up. */
const FILES_LISTED = 500;

export class FilesSheet {
  title = "Files";
  #intro = element("p");
  #list = element("ul", { class: "jitdos-rows" });
  #add;
  #shown = "";
  #machine;
  #notices;

  /**
   * @param {import("../machine.js").Machine} machine
   * @param {import("./notices.js").Notices} notices
   */
  constructor(machine, notices) {
    this.#machine = machine;
    this.#notices = notices;
    this.#add = notices.control("Add files", async () => this.add(await chooseFiles({ multiple: "" })));
    this.root = element("div", {}, this.#intro, this.#list, element("p", {}, this.#add));
  }

  /**
   * Puts files beside the program.
   * @param {Brought[]} brought
   */
  async add(brought) {
    await this.#machine.ask("addFiles", await readBrought(brought));
    const what = brought.length === 1 ? `${brought[0].name} is` : `${brought.length} files are`;
    const again = this.#notices.control("Start the program again", () => this.#machine.restart());
    this.#notices.say(`${what} now on the drive.`, again);
  }

  async refresh() {
    // A machine that has crashed has no files to offer.
    /** @type {{ name: string, size: number }[]} */
    const files = await this.#machine.writtenFiles().catch(() => []);
    this.#add.hidden = !this.#machine.loaded.isDos;
    if (JSON.stringify(files) === this.#shown) return;
    this.#shown = JSON.stringify(files);
    const more = files.length > FILES_LISTED ? `The first ${FILES_LISTED} of ${files.length} files that` : "What";
    this.#intro.textContent =
      files.length === 0 ? "Nothing has been written yet." : `${more} you have made or changed:`;
    this.#list.replaceChildren(...files.slice(0, FILES_LISTED).map((file) => this.#row(file)));
  }

  /** @param {{ name: string, size: number }} file */
  #row({ name, size }) {
    const download = async () => offerDownload(name.replace(/.*[/:]/, ""), await this.#machine.readFile(name));
    const get = this.#notices.control("Download", download);
    get.setAttribute("aria-label", `Download ${name}`);
    return element("li", {}, element("span", {}, name, element("small", {}, sizeText(size))), get);
  }
}
