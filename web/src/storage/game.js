// One game while it is loaded: it takes what the machine writes, and stores that without losing another tab's work.

import { answer, joined, storageTrouble, transact } from "./database.js";
import { aliasesOf, oldSavesOf } from "./identity.js";
import { Journals } from "./journals.js";
import { Slots } from "./slots.js";

/** @import * as Api from "../index.d.ts" */
/** @import { Machine } from "../machine.js" */
/** @typedef {{ action: "append" | "replace" | "setAside", records: Uint8Array }} Part */
/** @typedef {{ name: string, header: Uint8Array, parts: Part[], touched: string[] }} Changes As src/browser/changes.rs gives them. */

/**
 * A journal that cannot just be added to, since a write to it has failed or another tab has written to it.
 * @typedef {object} Diverged
 * @property {boolean} isStored Whether it has what the machine last said.
 * @property {Set<string>} touched The paths whose changes it lacks.
 * @property {boolean} setsAside Whether it is yet to be set aside.
 * @property {boolean} isShared Whether it has another tab's work.
 * @property {Uint8Array} [journal] All of this tab's changes, while they are not stored.
 */

const REPLACED_REASON = "Before a state, a rewind or another version of the game replaced them";
/** Milliseconds within which two tabs that write in turn leave two copies set aside, and not hundreds. */
const SHARED_PERIOD = 60_000;

export class StoredGame {
  /** Why some of its changes are not stored, if any are not. */
  trouble = "";
  /** @type {Map<string, string>} Each journal's revision when this tab last read or wrote it. */
  #revisions = new Map();
  /** @type {Map<string, Diverged>} */
  #diverged = new Map();
  /** @type {Awaited<ReturnType<typeof oldSavesOf>>} */
  #oldSaves = [];
  /** @type {Map<string, number>} When another tab's work was set aside, by the paths that this tab was writing. */
  #sharedTimes = new Map();
  #tell;

  /**
   * @param {Api.Setup} setup
   * @param {boolean} isWholePage
   * @param {(news: string) => void} tell
   */
  constructor(setup, isWholePage, tell) {
    this.setup = setup;
    this.aliases = aliasesOf(setup, isWholePage);
    this.id = this.aliases[this.aliases.length - 1];
    this.slots = new Slots(this.id);
    this.#tell = tell;
  }

  /**
   * Reads what the machine is to start with. If storage is refused there is nothing, and the first write says so.
   * @param {(journals: Journals) => Promise<void>} [edit] What to do to the journals first.
   */
  async open(edit) {
    const reading = transact(edit ? "readwrite" : "readonly", async (store, oldStates) => {
      const known = await Promise.all(this.aliases.map((alias) => answer(store.get(["alias", alias]))));
      this.id = known.find(Boolean) ?? this.id;
      await edit?.(new Journals(store, this.id));
      this.#oldSaves = await oldSavesOf(store, oldStates, this.id, this.setup);
      return new Journals(store, this.id).readAll();
    });
    const journals = await (edit ? reading : reading.catch(() => []));
    this.slots = new Slots(this.id);
    this.#revisions = new Map(journals.map(({ name, revision }) => [name, revision]));
    return { journals, files: this.#oldSaves.flatMap(({ files }) => files ?? []) };
  }

  get hasOldSaves() {
    return this.#oldSaves.length > 0;
  }

  /** Gives version 0.1's states slots, once their files are in the journals. The old entries are left as they are. */
  async adoptOldSaves() {
    for (const { key, bytes } of this.#oldSaves.splice(0)) {
      const { error } = await this.slots.save({ bytes, time: Date.now(), picture: "" }, "empty");
      if (!error && !this.trouble) await this.write((store) => store.put(true, [this.id, "migrated", key]));
    }
  }

  /**
   * Writes to the storage, and sees that the game is found there by each of its names.
   * @template Result
   * @param {(store: IDBObjectStore) => Result | Promise<Result>} work
   */
  write(work) {
    return transact("readwrite", (store) => {
      this.aliases.forEach((alias) => store.put(this.id, ["alias", alias]));
      return work(store);
    });
  }

  /**
   * Stores all that the machine has written so far, or sets `trouble`. Says whether there was anything.
   * @param {Machine} machine
   */
  async store(machine) {
    /** @type {Changes[]} */
    const taken = await machine.send("takeChanges");
    for (const changes of taken) {
      const isAdded = !this.#diverged.has(changes.name) && (await this.#add(changes).catch(() => false));
      if (isAdded) continue;
      const diverged = this.#diverged.get(changes.name) ?? {
        isStored: false,
        touched: new Set(),
        setsAside: false,
        isShared: false,
      };
      noteUnstored(diverged, changes);
      this.#diverged.set(changes.name, diverged);
    }
    let trouble = "";
    for (const [name, diverged] of this.#diverged) {
      if (diverged.isStored) continue;
      const [described] = await machine.send("describeChanges", [name, [...diverged.touched]]);
      await this.#reconcile(described, diverged).catch((error) => (trouble = storageTrouble(error)));
    }
    this.trouble = trouble;
    return taken.length > 0;
  }

  /**
   * Says whether the journal was as this tab had left it, and so has been added to.
   * @param {Changes} changes
   */
  async #add(changes) {
    const { name, header, parts } = changes;
    const revision = await this.write(async (store) => {
      const journals = new Journals(store, this.id);
      if ((await journals.head(name))?.revision !== this.#revisions.get(name)) return undefined;
      let revision;
      for (const [index, { action, records }] of parts.entries()) {
        if (action === "setAside") await journals.copyAside([name], REPLACED_REASON, Date.now() + index);
        if (action !== "append") journals.remove(name);
        revision = await journals.append(name, header, records);
      }
      return revision;
    });
    if (revision) this.#revisions.set(name, revision);
    return revision !== undefined;
  }

  /**
   * A drive gets the files that have changed here, beside another tab's. A disk cannot be mixed, and becomes this tab's.
   * Either way the other tab's journal is set aside first.
   * @param {Changes & { whole: Uint8Array, changed: Uint8Array | null }} described
   * @param {Diverged} diverged
   */
  async #reconcile(described, diverged) {
    const { name, header, whole, changed } = described;
    const wasShared = diverged.isShared;
    noteUnstored(diverged, described);
    diverged.journal = joined([header, whole]);
    const revision = await this.write(async (store) => {
      const journals = new Journals(store, this.id);
      const head = await journals.head(name);
      if (head?.revision !== this.#revisions.get(name)) {
        diverged.isShared = true;
        await journals.copyAside([name], "From another tab", this.#timeOfCopy([name, ...diverged.touched].join()));
      } else if (diverged.setsAside) {
        await journals.copyAside([name], REPLACED_REASON);
      }
      if (head && changed && diverged.isShared && !diverged.setsAside) return journals.append(name, header, changed);
      journals.remove(name);
      return journals.append(name, header, whole);
    });
    this.#revisions.set(name, revision);
    Object.assign(diverged, { isStored: true, touched: new Set(), setsAside: false, journal: undefined });
    if (!diverged.isShared || !changed) this.#diverged.delete(name);
    if (!diverged.isShared || wasShared) return;
    const outcome = changed
      ? "The files of both are kept. Where both have changed one, the other tab's"
      : `The other tab's work on ${name}`;
    this.#tell(`This game is open in another tab too. ${outcome} is set aside under Saves.`);
  }

  /**
   * The first copy that is made for some paths stays. Those that soon follow have one time, and so replace each other.
   * @param {string} paths
   */
  #timeOfCopy(paths) {
    const [now, first] = [Date.now(), this.#sharedTimes.get(paths) ?? 0];
    if (now - first < SHARED_PERIOD) return first + 1;
    this.#sharedTimes.set(paths, now);
    return now;
  }

  /** Its journals, with those that could not be stored. */
  async journals() {
    const stored = await transact("readonly", (store) => new Journals(store, this.id).readAll()).catch(() => []);
    /** @type {Map<string, Uint8Array>} */
    const journals = new Map(stored.map(({ name, bytes }) => [name, bytes]));
    this.#diverged.forEach(({ journal }, name) => journal && journals.set(name, journal));
    return [...journals].map(([name, bytes]) => ({ name, bytes }));
  }
}

/**
 * @param {Diverged} diverged
 * @param {Changes} changes
 */
function noteUnstored(diverged, { parts, touched }) {
  diverged.isStored = false;
  diverged.setsAside ||= parts.some(({ action }) => action === "setAside");
  touched.forEach((path) => diverged.touched.add(path));
}
