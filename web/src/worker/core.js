// One instance of jitdos.wasm. A request and its reply are each a list of buffers: JSON, after the byte arrays that it
// refers to as {"blob": number}. The other end is src/browser/mod.rs.

import { regionImports } from "./regions.js";

/** The instance has trapped, and is of no more use. */
export class Crash extends Error {}

export class Core {
  /** @type {any} */
  #exports;
  /** @type {string | undefined} */
  #lastWords;

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    const page = {
      now: () => performance.now(),
      localTime: () => Date.now() - new Date().getTimezoneOffset() * 60_000,
      warned: (/** @type {number} */ address, /** @type {number} */ length) => {
        postMessage({ event: "warning", detail: new TextDecoder().decode(this.#bytes(address, length)) });
      },
      panicked: (/** @type {number} */ address, /** @type {number} */ length) => {
        this.#lastWords = new TextDecoder().decode(this.#bytes(address, length));
      },
    };
    this.#exports = new WebAssembly.Instance(module, { page, regions: regionImports(() => this.#exports) }).exports;
  }

  /**
   * @param {string} name
   * @param {unknown} [value]
   * @returns {any}
   */
  call(name, value) {
    /** @type {Uint8Array[]} */
    const buffers = [];
    const json = JSON.stringify({ [name]: value ?? null }, (_, part) => {
      if (typeof part === "string") return part.replace(/\p{Surrogate}/gu, "\ufffd");
      return part instanceof Uint8Array ? { blob: buffers.push(part) - 1 } : part;
    });
    const replies = this.#exchange([...buffers, new TextEncoder().encode(json)]);
    const reply = JSON.parse(new TextDecoder().decode(replies.pop()), (_, part) => replies[part?.blob] ?? part);
    if ("Err" in reply) throw new Error(reply.Err);
    return reply.Ok;
  }

  /** @param {Uint8Array[]} buffers */
  #exchange(buffers) {
    const { add_buffer, call_with_downloads, call, buffer_address, buffer_length } = this.#exports;
    try {
      buffers.forEach((buffer) => this.#bytes(add_buffer(buffer.length), buffer.length).set(buffer));
      const reply = (/** @type {number} */ index) => this.#bytes(buffer_address(index), buffer_length(index)).slice();
      return Array.from({ length: (call_with_downloads ?? call)() }, (_, index) => reply(index));
    } catch (error) {
      // Running out of memory is the one trap that comes with no words.
      const cause = this.#lastWords ?? `${error}, perhaps for want of memory`;
      throw new Crash(`jitdos has stopped: ${cause}`, { cause: error });
    }
  }

  /**
   * @param {number} address
   * @param {number} length
   */
  #bytes(address, length) {
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, length);
  }
}
