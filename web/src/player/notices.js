// What the player tells or asks the user. It lies over the picture, and so never moves it.

import { button, element } from "./dom.js";
import { withIcon } from "./icons.js";

/** Milliseconds for which news is shown. Trouble and questions stay until they are answered or closed. */
const NEWS_TIME = 6000;

export class Notices {
  root = element("div", { class: "jitdos-notice", role: "alert" });
  #timer = 0;
  #focusScreen;

  /** @param {() => void} focusScreen */
  constructor(focusScreen) {
    this.#focusScreen = focusScreen;
  }

  /**
   * Shows news for a moment.
   * @param {string} text
   * @param {...Node} controls
   */
  say(text, ...controls) {
    this.#show("news", text, controls);
    const fade = () => {
      if (this.root.matches(":focus-within")) this.#timer = setTimeout(fade, NEWS_TIME);
      else this.clear();
    };
    this.#timer = setTimeout(fade, controls.length > 0 ? 2 * NEWS_TIME : NEWS_TIME);
  }

  /**
   * @param {string} text
   * @param {...Node} controls
   */
  warn(text, ...controls) {
    this.#show("trouble", text, controls);
  }

  /**
   * Does something only once the user has said so.
   * @param {string} question
   * @param {string} label
   * @param {() => unknown} action
   */
  confirm(question, label, action) {
    const cancel = this.control("Cancel", () => {});
    this.#show("question", question, [this.control(label, action), cancel]);
    cancel.focus({ preventScroll: true });
  }

  clear() {
    clearTimeout(this.#timer);
    if (this.root.contains(document.activeElement)) this.#focusScreen();
    this.root.replaceChildren();
  }

  /** Runs an action, and shows why if it fails. */
  attempt = async (/** @type {() => unknown} */ action) => {
    try {
      await action();
    } catch (error) {
      this.warn(/** @type {Error} */ (error).message);
    }
  };

  /**
   * A button that gives the keyboard back to the program, unless it was the keyboard that pressed it.
   * @param {string} label
   * @param {() => unknown} action
   */
  control(label, action) {
    return button(label, ({ detail }) => {
      this.clear();
      if (detail > 0) this.#focusScreen();
      this.attempt(action);
    });
  }

  /**
   * @param {string} kind
   * @param {string} text
   * @param {Node[]} controls
   */
  #show(kind, text, controls) {
    this.clear();
    const close = this.control("", () => {});
    close.className = "jitdos-icon";
    this.root.dataset.kind = kind;
    this.root.append(element("div", {}, element("p", {}, sentence(text)), element("span", {}, ...controls)));
    if (kind !== "question") this.root.append(withIcon(close, "close", "Dismiss"));
  }
}

/**
 * A message starts with a capital, unless it starts with a file's name.
 * @param {string} message
 */
function sentence(message) {
  const opening = /^(the|that|this|there|none|no|an?|all|it|what|cannot) /;
  return message.replace(opening, (word) => word[0].toUpperCase() + word.slice(1));
}
