// Making elements. Strings only ever become text, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} [attributes]
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} action
 */
export function button(label, action) {
  const made = element("button", { type: "button" }, label);
  made.addEventListener("click", action);
  return made;
}

/**
 * Offers bytes to the user as a file.
 * @param {string} name
 * @param {Uint8Array<ArrayBuffer>} bytes
 */
export function offerDownload(name, bytes) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {number} bytes */
export function sizeText(bytes) {
  if (bytes >= 10 << 20) return `${Math.ceil(bytes / 2 ** 20)} MiB`;
  return bytes === 1 ? "1 byte" : `${bytes.toLocaleString("en")} bytes`;
}
