// The controls' pictures, as strokes on a grid of 24.

const ICON_PATHS = {
  pause: "M8 5v14M16 5v14",
  play: "M7 4.5v15L19 12z",
  rewind: "M11 6v12l-8-6zM21 6v12l-8-6z",
  save: "M5 4h11l4 4v11l-1 1H5l-1-1V5zM8 4v5h7M8 20v-6h8v6",
  load: "M4 5v5h5M4.5 10A8 8 0 1 1 5 16M12 8v4l3 2",
  sound: "M3 9v6h4l5 4V5L7 9zM16 9a4 4 0 0 1 0 6M18.5 6a8 8 0 0 1 0 12",
  muted: "M3 9v6h4l5 4V5L7 9zM16 9l6 6M22 9l-6 6",
  enlarge: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  shrink: "M4 9h5V4M15 4v5h5M20 15h-5v5M9 20v-5H4",
  keyboard: "M2 6h20v12H2zM6 10h.1M10 10h.1M14 10h.1M18 10h.1M8 14h8",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6L6 18",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/**
 * Gives a button a picture and a label. The style sheet hides the label where there is no room for it.
 * @param {HTMLButtonElement} target
 * @param {IconName} name
 * @param {string} label
 */
export function withIcon(target, name, label) {
  if (target.title === label) return target;
  const [icon, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  icon.setAttribute("viewBox", "0 0 24 24");
  icon.appendChild(path).setAttribute("d", ICON_PATHS[name]);
  target.replaceChildren(icon, Object.assign(document.createElement("span"), { textContent: label }));
  target.title = label;
  target.setAttribute("aria-label", label);
  return target;
}
