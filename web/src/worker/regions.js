// What the engine's wasm back end imports: it hands over a module for each region, and calls it through the table.

/** Growing the table is slow once many modules share it. */
const TABLE_GROWTH = 1024;

/**
 * @param {() => WebAssembly.Exports} host Gives the exports of the module that holds the engine.
 * @returns {WebAssembly.ModuleImports}
 */
export function regionImports(host) {
  /** @type {number[]} */
  const free = [];
  const memory = () => /** @type {WebAssembly.Memory} */ (host().memory);
  const table = () => /** @type {WebAssembly.Table} */ (host().__indirect_function_table);
  return {
    /**
     * Gives the region's place in the table, or 0 if the browser refuses it.
     * @param {number} address
     * @param {number} length
     */
    install(address, length) {
      try {
        const module = new WebAssembly.Module(new Uint8Array(memory().buffer, address >>> 0, length));
        const instance = new WebAssembly.Instance(module, { host: { memory: memory(), table: table() } });
        if (free.length === 0) {
          const first = table().grow(TABLE_GROWTH);
          free.push(...Array.from({ length: TABLE_GROWTH }, (_, index) => first + index));
        }
        const slot = /** @type {number} */ (free.pop());
        table().set(slot, instance.exports.region);
        return slot;
      } catch (error) {
        console.error(error);
        return 0;
      }
    },

    /** @param {number} slot */
    release(slot) {
      table().set(slot, null);
      free.push(slot);
    },
  };
}
