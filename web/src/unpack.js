// A page holds its wasm and its files as web/embed.rs and src/frontend/page write them.

const UNSAFE_CHARACTERS = "\0\x07\b\t\n\f\r\x0e\x1a\x1b<";
const PACKING_BASE = 128 - UNSAFE_CHARACTERS.length;

/** @param {string} text */
export async function unpacked(text) {
  const deflated = new ReadableStream({ start: (stream) => (stream.enqueue(packedBytes(text)), stream.close()) });
  return new Uint8Array(await new Response(deflated.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer());
}

/**
 * Puts WebAssembly's operands back among its opcodes.
 * @param {Uint8Array} sorted
 */
export function unsorted(sorted) {
  const [start, ...lengths] = new Uint32Array(sorted.buffer, 0, 7);
  const streams = sorted.subarray(4 * 7);
  const cursors = new Int32Array(7).fill(start);
  lengths.forEach((length, stream) => (cursors[stream + 1] = cursors[stream] + length));
  const end = cursors[6];
  const streamOf = new Uint8Array(256).fill(1, 0x10, 0x11).fill(2, 0x20, 0x23).fill(3, 0x41, 0x43).fill(4, 0x28, 0x3f);
  streamOf.fill(5, 0x0c, 0x0e);
  const wasm = new Uint8Array(streams.length);
  for (let at = start, next = start; at < end;) {
    const stream = streamOf[(wasm[at++] = streams[next++])];
    if (stream === 0) continue;
    if (stream === 4) wasm[at++] = streams[next++];
    let cursor = cursors[stream];
    while ((wasm[at++] = streams[cursor++]) >= 0x80);
    cursors[stream] = cursor;
  }
  wasm.set(streams.subarray(0, start));
  wasm.set(streams.subarray(end), end);
  return wasm;
}

/** @param {string} text */
function packedBytes(text) {
  let count = 0;
  const isDigit = (/** @type {number} */ code) => !UNSAFE_CHARACTERS.includes(String.fromCharCode(code));
  const digits = Uint8Array.from({ length: 128 }, (_, code) => (isDigit(code) ? count++ : 0));
  // The bytes take the place of the characters that have been read.
  const bytes = new TextEncoder().encode(text);
  const padding = digits[bytes[0]];
  let length = 0;
  for (let read = 1; read < bytes.length; length += 6) {
    let number = 0;
    for (const end = read + 7; read < end; read++) number = number * PACKING_BASE + digits[bytes[read]];
    const high = Math.floor(number / 2 ** 24);
    const low = number - high * 2 ** 24;
    for (let place = 0; place < 3; place++) {
      bytes[length + place] = high >> (16 - 8 * place);
      bytes[length + place + 3] = low >> (16 - 8 * place);
    }
  }
  return bytes.subarray(0, length - padding);
}
