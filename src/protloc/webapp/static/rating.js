// Rating how alike two cells are.

import { showPair } from "./details.js";
import { $, el } from "./dom.js";
import { complain } from "./notices.js";
import { get } from "./server.js";

const STEPS = ["The same", "Much alike", "Somewhat alike", "Little alike", "Unlike"];
const dialog = $("#rating");

/** Rate two selected cells, or else each pair of prototypes in turn. `decide` saves a decision. */
export async function ratePairs(selected, decide) {
  const chosen = selected.length === 2;
  let pair = chosen ? selected : await get("pair");
  if (!pair.length || pair.some((cell) => !cell.labels.length)) {
    complain("Select two labelled cells to rate, or pick more prototypes: no pair of them is left unrated.");
    return;
  }
  async function rate(step) {
    if (!pair.length) return;
    const body = { pair: pair.map((cell) => cell.index), dissimilarity: step / (STEPS.length - 1) };
    pair = [];
    if ((await decide("ratings", body, `Rated: ${STEPS[step].toLowerCase()}`)) && !chosen) pair = await get("pair");
    if (pair.length) showPair(pair);
    else dialog.close();
  }
  dialog.querySelector(".steps").replaceChildren(
    ...STEPS.map((text, step) => el("button", { onclick: () => rate(step) }, el("kbd", {}, `${step + 1}`), text)),
  );
  dialog.onkeydown = ({ key, repeat }) => {
    if (!repeat && STEPS[key - 1]) rate(key - 1);
  };
  showPair(pair);
  dialog.showModal();
}
