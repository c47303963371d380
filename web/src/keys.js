// The PC's keys by the names that browsers give their places.

const EXTENDED = 0xe000;

/** Runs of keys with consecutive scan codes, by the first one's code. */
const KEY_RUNS = {
  0x01: `Escape ${prefixed("Digit", "1234567890")} Minus Equal Backspace Tab ${prefixed("Key", "QWERTYUIOP")}`,
  0x1a: `BracketLeft BracketRight Enter ControlLeft ${prefixed("Key", "ASDFGHJKL")} Semicolon Quote Backquote`,
  0x2a: `ShiftLeft Backslash ${prefixed("Key", "ZXCVBNM")} Comma Period Slash ShiftRight NumpadMultiply AltLeft`,
  0x39: `Space CapsLock ${prefixed("F", "123456789")} F10 NumLock ScrollLock ${prefixed("Numpad", "789")}`,
  0x4a: `NumpadSubtract ${prefixed("Numpad", "456")} NumpadAdd ${prefixed("Numpad", "1230")} NumpadDecimal`,
  0x56: "IntlBackslash F11 F12",
  0xe01c: "NumpadEnter ControlRight",
  0xe035: "NumpadDivide",
  0xe038: "AltRight",
  0xe045: "Pause",
  0xe047: "Home ArrowUp PageUp",
  0xe04b: "ArrowLeft",
  0xe04d: "ArrowRight",
  0xe04f: "End ArrowDown PageDown Insert Delete",
};

export const SCAN_CODES = new Map(
  Object.entries(KEY_RUNS).flatMap(([first, names]) =>
    names.split(" ").map((name, index) => /** @type {const} */ ([name, Number(first) + index])),
  ),
);

/**
 * @param {string} prefix
 * @param {string} endings
 */
function prefixed(prefix, endings) {
  return [...endings].map((ending) => prefix + ending).join(" ");
}

/** @param {import("./index.d.ts").Key} key */
export function scanCodeOf(key) {
  const code = typeof key === "number" ? key : SCAN_CODES.get(key);
  if (code === undefined || !Number.isInteger(code) || (code & ~EXTENDED) >>> 7 !== 0) {
    throw new RangeError(`${key} is not a key: use a KeyboardEvent.code such as "ArrowUp", or a scan code`);
  }
  return code;
}

/**
 * What a button for the key says.
 * @param {number} scanCode
 */
export function keyLabel(scanCode) {
  const name = [...SCAN_CODES].find(([, code]) => code === scanCode)?.[0] ?? scanCode.toString(16);
  const short = name.replace(/^(Key|Digit|Arrow)/, "").replace(/^(Control|Shift|Alt)Left$/, "$1");
  return short.replace("Control", "Ctrl").replace("Escape", "Esc").replace("Numpad", "Pad ");
}
