// A page holds its wasm and its files as `packed` in src/frontend/page/document.rs writes them.

const UNSAFE_CHARACTERS = "\0\x07\b\t\n\f\r\x0e\x1a\x1b<";
const PACKING_BASE = 128 - UNSAFE_CHARACTERS.length;

/** @param {string} text */
export function unpacked(text) {
  const deflated = new ReadableStream({ start: (stream) => (stream.enqueue(packedBytes(text)), stream.close()) });
  const headers = { "Content-Type": "application/wasm" };
  return new Response(deflated.pipeThrough(new DecompressionStream("deflate")), { headers });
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
