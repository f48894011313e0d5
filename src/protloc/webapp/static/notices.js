// What the page tells the user: lasting notices, the last error, and whether all is saved.

import { $, el } from "./dom.js";

let lasting = [];
let problem = "";

function draw() {
  const dismiss = el("button", { onclick: () => complain("") }, "Dismiss");
  $("#notices").replaceChildren(
    ...lasting.map((text) => el("p", { className: "caveat" }, text)),
    ...(problem && !lasting.includes(problem) ? [el("p", { className: "alarm" }, problem, dismiss)] : []),
  );
}

export function showNotices(notices) {
  lasting = notices;
  draw();
}

export function complain(message) {
  problem = message;
  draw();
}

export function status(text, kind = "") {
  Object.assign($("#status"), { textContent: text, className: kind });
}
