// A real keyboard, and a phone's, which gives text and no keys.

import { SCAN_CODES } from "../keys.js";
import { element } from "./dom.js";

/** @import { Machine } from "../machine.js" */

/** A phone reports Backspace only if there is something to delete. */
const FILLER = "  ";
/** There Option is both Alt and AltGr, and Firefox reports it as AltGr whatever it does. */
const IS_APPLE = /^(Mac|iP)/.test(navigator.platform);

/**
 * Gives the machine the keys that are pressed while `screen` has the focus.
 * @param {HTMLElement} screen
 * @param {Machine} machine
 */
export function attachKeyboard(screen, machine) {
  screen.addEventListener("keydown", (event) => {
    if (machine.state.kind !== "running" || !SCAN_CODES.has(event.code) || isBrowsers(event)) return;
    event.preventDefault();
    // The PC's keyboard repeats by itself, and AltGr only chooses a character.
    if (event.repeat || (event.key === "AltGraph" && !IS_APPLE)) return;
    // Option chooses a character only if that is one which a US keyboard has a key for, such as a German Mac's @.
    const hasAltGraph = IS_APPLE
      ? event.altKey && /^[!-/:-@[-`{-~]$/.test(event.key)
      : event.getModifierState("AltGraph");
    // Windows sends a Ctrl before it.
    if (hasAltGraph) (IS_APPLE ? ["AltLeft", "AltRight"] : ["ControlLeft"]).forEach((key) => machine.release(key));
    const isLock = event.code.endsWith("Lock");
    // Macs have no Num Lock, and their keypads always type digits.
    const numLock = event.getModifierState("NumLock") || (event.code.startsWith("Numpad") && /\d/.test(event.key));
    if (!isLock) machine.tell("setLocks", [numLock, event.getModifierState("CapsLock")]);
    const types = [...event.key].length === 1 && (hasAltGraph || !(event.ctrlKey || event.altKey));
    machine.press(event.code, types && !event.code.startsWith("Numpad") ? event.key : undefined);
  });
  screen.addEventListener("keyup", (event) => {
    // A Mac reports no release of the keys that were pressed with Command.
    if (event.key === "Meta") machine.releaseAll();
    if (SCAN_CODES.has(event.code)) machine.release(event.code);
    // Alt alone would open the browser's menu.
    if (event.key === "Alt") event.preventDefault();
  });
  screen.addEventListener("focusout", () => machine.releaseAll());
}

/**
 * Whether a key is left to the browser: for copying, pasting, zooming, its own tools, or leaving the screen.
 * @param {KeyboardEvent} event
 */
function isBrowsers({ code, ctrlKey, shiftKey, altKey, metaKey }) {
  if (metaKey || code === "F11" || code === "F12" || (shiftKey && code === "Tab")) return true;
  if (!ctrlKey || altKey) return false;
  if (code === "KeyC") return getSelection()?.isCollapsed === false;
  return ["KeyV", "Minus", "Equal", "Digit0"].includes(code) || (shiftKey && ["KeyI", "KeyR"].includes(code));
}

/**
 * A field that brings a phone's keyboard up when it is focused, and passes on what is typed into it.
 * @param {Machine} machine
 */
export function typingField(machine) {
  const field = element("textarea", {
    class: "jitdos-typing",
    tabindex: "-1",
    autocapitalize: "off",
    autocomplete: "off",
    autocorrect: "off",
    spellcheck: "false",
    "aria-label": "Type to the program",
  });
  let passed = FILLER;
  const reset = () => (field.value = passed = FILLER);
  field.addEventListener("focus", reset);
  // A word that is still being composed may change in its middle, so the difference is what is typed.
  field.addEventListener("input", (event) => {
    let same = 0;
    while (same < passed.length && passed[same] === field.value[same]) same++;
    machine.type("\b".repeat(passed.length - same) + field.value.slice(same));
    passed = field.value;
    if (!(/** @type {InputEvent} */ (event).isComposing)) reset();
  });
  return field;
}
