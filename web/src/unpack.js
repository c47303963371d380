// A page holds its wasm and its files deflated, in base64.

/** @param {string} text */
export function unpacked(text) {
  const bytes = /** @type {any} */ (Uint8Array).fromBase64?.(text) ?? bytesOf(atob(text));
  const deflated = new ReadableStream({ start: (stream) => (stream.enqueue(bytes), stream.close()) });
  const headers = { "Content-Type": "application/wasm" };
  return new Response(deflated.pipeThrough(new DecompressionStream("deflate")), { headers });
}

/** @param {string} binary */
function bytesOf(binary) {
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return bytes;
}
