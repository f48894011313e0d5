// The page: what is in view, the user's decisions, and the keys for them.

import { enlarge, showDetails } from "./details.js";
import { setUpDisplay } from "./display.js";
import { $, counted, el, number, formatLabels, swatch } from "./dom.js";
import { galleryTitle, showGalleries } from "./galleries.js";
import { Grid } from "./grid.js";
import { complain, showNotices, status } from "./notices.js";
import { ratePairs } from "./rating.js";
import { follow, retrain, showReport } from "./retraining.js";
import { get, post } from "./server.js";

const ARTEFACT = "artefact";
const ORDERED = ["all", "called", "cluster", "compartment"];

const view = { kind: "all", key: "", page: 0 };
const grid = new Grid(showSelection, () => enlarge(grid.current));
/** The classes that are ticked for a label of several. */
const ticked = new Set();
let state;
let colours;
let latestRequest = 0;
/** Decisions are sent one at a time, so that they are stored in the order in which they were made. */
let queue = Promise.resolve();

async function refresh() {
  const request = ++latestRequest;
  const filter = { search: $("#search").value, hide_labelled: $("#hide-labelled").checked };
  const answer = await get("gallery", { ...view, ...filter, order: $("#order").value })
    .catch((error) => complain(error.message));
  if (!answer || request !== latestRequest) return;
  if (!state) setUpDisplay(answer);
  state = answer;
  colours = new Map(state.colours);
  view.page = state.page;
  showFrame();
  showNotices(state.notices);
  showGalleries(state, colours, view, (kind, key) => go({ kind, key, page: 0 }));
  showClasses();
  showReport(state);
  grid.show(state.cells, colours);
}

function go(change) {
  if (!state) return;
  Object.assign(view, change);
  grid.cursor = -1;
  grid.choose([]);
  refresh().then(() => $("#scroller").scrollTo(0, 0));
}

function turn(step) {
  const page = view.page + step;
  if (page >= 0 && page < state.n_pages) go({ page });
}

function showFrame() {
  const { title, n_cells, n_labelled, model, total, page, n_pages, last } = state;
  document.title = `${title} – protloc review`;
  $("#title").textContent = title;
  $("#totals").textContent = `${number(n_labelled)} of ${counted(n_cells, state.unit)} labelled · `
    + (model ? `calls by ${model}` : "no model yet");
  $("#gallery-title").replaceChildren(galleryTitle(view, state.unit), el("span", { className: "soft" }, counted(total, state.unit)));
  $("#page").textContent = `${number(page + 1)} / ${number(n_pages)}`;
  $("#previous").disabled = page === 0;
  $("#next").disabled = page === n_pages - 1;
  $("#empty").hidden = total > 0;
  $("#order").hidden = !ORDERED.includes(view.kind);
  for (const option of document.querySelectorAll("[data-needs-model]")) option.hidden = !model;
  Object.assign($("#undo"), { disabled: !last, title: last ? `Undo ${eventInWords(last)}` : "" });
}

function eventInWords({ kind, value, n }) {
  return {
    class: `the class ${value}`,
    label: `${value ? formatLabels(value) : "no label"} for ${counted(n, state.unit)}`,
    prototype: `the choice of ${counted(n, "prototype")}`,
    rating: "a rating",
  }[kind];
}

function showClasses() {
  const classRow = (name, i) => el(
    "div",
    { className: "class" },
    el(
      "button",
      { onclick: (event) => (event.shiftKey ? tick(name) : label([name])) },
      swatch(colours.get(name)),
      el("span", { className: "name" }, name),
      (name === ARTEFACT || i < 9) && el("kbd", {}, name === ARTEFACT ? "X" : `${i + 1}`),
    ),
    el("input", {
      type: "checkbox",
      checked: ticked.has(name),
      disabled: name === ARTEFACT,
      title: "Tick several classes for a protein that is in several places",
      ariaLabel: `Tick ${name}`,
      onchange: () => tick(name),
    }),
  );
  const several = el("button", { id: "several", className: "primary", onclick: () => label([...ticked]) },
    el("span", { className: "name" }, [...ticked].join(" + ")), el("kbd", {}, "Enter"));
  $("#classes").replaceChildren(...state.classes.map(classRow), ticked.size ? several : "");
}

function tick(name) {
  if (name !== ARTEFACT) ticked.delete(name) || ticked.add(name);
  showClasses();
}

function showSelection() {
  const count = grid.selected.length;
  $("#selection").textContent = count ? `Put ${counted(count, state.unit)} in` : `Select ${state.unit}s, then a class`;
  $("aside").classList.toggle("idle", !count);
  showDetails(grid.current, state.model);
}

/** Run `save`, which gives words for what it did. They are shown once the server has stored it. */
function enqueue(save) {
  status("Saving…");
  queue = queue.then(save).then(
    async (done) => {
      complain("");
      status(`✓ ${done}`, "saved");
      await refresh();
      return true;
    },
    async (error) => {
      status("Not saved", "failed");
      await refresh();
      complain(error.message);
      return false;
    },
  );
  return queue;
}

const decide = (path, body, done) => enqueue(() => post(path, body).then(() => done));

/** The selected cells, which are then selected no more. */
function takeSelection() {
  const cells = grid.selected;
  grid.choose([]);
  if (!cells.length) status("Select some cells first");
  return cells;
}

const indicesOf = (cells) => cells.map((cell) => cell.index);

function label(names) {
  const cells = takeSelection();
  if (!cells.length) return;
  ticked.clear();
  const done = `${counted(cells.length, state.unit)} saved ${names.length ? `as ${names.join(" + ")}` : "with no label"}`;
  decide("labels", { indices: indicesOf(cells), names }, done);
}

function acceptCalls() {
  const named = takeSelection().filter((cell) => cell.best_guess && cell.predicted === cell.best_guess);
  if (!named.length) status("Select cells that the model has named");
  const done = `${counted(named.length, state.unit)} saved as called`;
  for (const [call, cells] of Map.groupBy(named, (cell) => cell.predicted)) {
    decide("labels", { indices: indicesOf(cells), names: call.split(";") }, done);
  }
}

function pick() {
  const cells = takeSelection();
  if (!cells.length) return;
  const picked = !cells.every((cell) => cell.picked);
  decide("prototypes", { indices: indicesOf(cells), picked }, `${counted(cells.length, "prototype")} ${picked ? "picked" : "let go"}`);
}

function undo() {
  enqueue(async () => {
    const { last } = state;
    if (last) await post("undo", { event: last.id });
    return last ? `Undid ${eventInWords(last)}` : "Nothing is left to undo";
  });
}

async function addClass(event) {
  event.preventDefault();
  const input = event.target.elements.name;
  const [name, cells] = [input.value.trim(), grid.selected];
  const saved = cells.length
    ? decide("labels", { indices: indicesOf(cells), names: [name] }, `${counted(cells.length, state.unit)} saved as ${name}`)
    : decide("classes", { name }, `Added the class ${name}`);
  if (!(await saved)) return;
  input.value = "";
  input.blur();
  grid.choose([]);
}

const rate = () => ratePairs(grid.selected, decide).catch((error) => complain(error.message));

const KEYS = {
  arrowleft: (event) => grid.move(-1, 0, event.shiftKey),
  arrowright: (event) => grid.move(1, 0, event.shiftKey),
  arrowup: (event) => grid.move(0, -1, event.shiftKey),
  arrowdown: (event) => grid.move(0, 1, event.shiftKey),
  pageup: () => turn(-1),
  pagedown: () => turn(1),
  " ": () => grid.current && grid.invert([grid.current]),
  enter: () => ticked.size && label([...ticked]),
  escape: () => {
    ticked.clear();
    showClasses();
    grid.choose([]);
  },
  delete: () => label([]),
  backspace: () => label([]),
  a: () => grid.chooseAll(),
  i: () => grid.invert(),
  x: () => label([ARTEFACT]),
  y: acceptCalls,
  n: () => $("#new-class input").focus(),
  p: pick,
  r: rate,
  f: () => enlarge(grid.current),
  z: undo,
  "?": () => $("#help").showModal(),
};

function onKey(event) {
  const { target, ctrlKey, metaKey, altKey, shiftKey, code, repeat } = event;
  const key = event.key.toLowerCase();
  if (!state || $("dialog[open]")) return;
  if (target.matches("input:not([type]), [type=search], select")) {
    if (key === "escape") target.blur();
    return;
  }
  // A control that was reached by Tab keeps its own keys.
  const own = [" ", "enter"].includes(key) ? "button, a, input" : key.startsWith("arrow") && "[type=range]";
  if (own && target.matches(own)) return;
  if (altKey || ((ctrlKey || metaKey) && (shiftKey || !["a", "z"].includes(key)))) return;
  // By position, because Shift and many layouts change what a digit key types.
  const name = /^(Digit|Numpad)[1-9]$/.test(code) && state.classes.slice(0, -1)[code.at(-1) - 1];
  const action = name ? () => (shiftKey ? tick(name) : label([name])) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!repeat || key.startsWith("arrow")) action(event);
}

const CLICKS = {
  undo,
  accept: acceptCalls,
  pick,
  clear: () => label([]),
  previous: () => turn(-1),
  next: () => turn(1),
  retrain: () => queue.then(() => retrain(refresh)),
  "select-all": () => grid.chooseAll(),
  "open-rating": rate,
  "open-help": () => $("#help").showModal(),
  "open-retraining": () => $("#retraining").showModal(),
};
for (const [id, action] of Object.entries(CLICKS)) $(`#${id}`).onclick = action;
$("#search").oninput = $("#hide-labelled").onchange = () => go({ page: 0 });
$("#order").onchange = ({ target }) => {
  target.blur();
  go({ page: 0 });
};
$("#new-class").onsubmit = addClass;
document.onkeydown = onKey;
// After a click, the keys belong to the gallery again.
document.onclick = ({ target, detail }) => {
  if (detail && !$("dialog[open]") && !target.closest("input:not([type]), [type=search], select")) {
    $("#cells").focus({ preventScroll: true });
  }
};

await refresh();
if (state?.job.doing) follow(refresh);
