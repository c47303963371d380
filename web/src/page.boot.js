// The one script that a page has as plain text. It unpacks the others, which are then a quarter of their size.

import { unpacked } from "./unpack.js";

const script = Object.assign(document.createElement("script"), { type: "module" });
script.text = new TextDecoder().decode(await unpacked(document.getElementById("script")?.textContent ?? ""));
document.body.append(script);
