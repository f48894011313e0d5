// The page: what is in view, the user's decisions, and the keys for them.

import { ARTEFACT, classKeys, editClasses, showClasses, showTicks, tick, tickedLabels, ticks } from "./classes.js";
import { showDetails, showEnlarged } from "./details.js";
import { setUpDisplay } from "./display.js";
import { $, counted, el, number, formatLabels } from "./dom.js";
import { galleryTitle, showGalleries } from "./galleries.js";
import { Grid } from "./grid.js";
import { follow, start } from "./jobs.js";
import { keepValues, recall, remember } from "./memory.js";
import { complain, showNotices, status } from "./notices.js";
import { ratePairs } from "./rating.js";
import { showReport } from "./retraining.js";
import { get, post } from "./server.js";

const SYNC_MS = 1000;
const ORDERED = ["all", "called", "cluster", "compartment"];

const view = recall("view") ?? { kind: "all", key: "", page: 0, patterns: "" };
const grid = new Grid(showSelection, () => enlarge(true));
/** The ids of the events that this tab has made. */
const ownEvents = new Set(recall("events"));
let enlarged = false;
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
  remember("view", view);
  showFrame();
  showNotices(state.notices);
  showGalleries(state, colours, view, (kind, key) => go({ kind, key, page: 0, patterns: state.patterns }));
  showClasses(state, colours, label, targets);
  showReport(state);
  grid.show(state.cells, colours);
  if (state.job.doing) follow(state.job.kind, refresh);
}

/** Draw the page again if another tab or process has changed anything. */
async function sync() {
  const version = await get("version").catch(() => null);
  if (state && version && version !== state.version) await (queue = queue.then(refresh));
}

/** The cells that a decision is about: the enlarged one, or else the selected ones. */
function targets() {
  if (!enlarged) return grid.selected;
  return grid.current && !$("#enlarged .missing") ? [grid.current] : [];
}

function enlarge(on) {
  enlarged = on;
  if (on && !grid.current) grid.move(0, 0);
  showSelection();
}

function move(across, down, extending) {
  if (enlarged) ticks.clear();
  grid.move(enlarged ? across + down : across, enlarged ? 0 : down, extending && !enlarged);
}

function go(change) {
  if (!state) return;
  Object.assign(view, change);
  grid.cursor = -1;
  ticks.clear();
  grid.choose([]);
  refresh().then(() => $("#scroller").scrollTo(0, 0));
}

function turn(step) {
  const page = view.page + step;
  if (page >= 0 && page < state.n_pages) go({ page });
}

function showFrame() {
  const { title, n_cells, n_labelled, model, total, page, n_pages, last, undone } = state;
  document.title = `${title} – protloc review`;
  $("#title").textContent = title;
  $("#totals").textContent = `${number(n_labelled)} of ${counted(n_cells, state.unit)} labelled · `
    + (model ? `calls by ${model}` : "no model yet");
  $("#gallery-title").replaceChildren(galleryTitle(view, state), el("span", { className: "soft" }, counted(total, state.unit)));
  $("#page").textContent = `${number(page + 1)} / ${number(n_pages)}`;
  $("#previous").disabled = page === 0;
  $("#next").disabled = page === n_pages - 1;
  $("#empty").hidden = total > 0;
  $("#order").hidden = !ORDERED.includes(view.kind);
  for (const option of document.querySelectorAll("[data-needs-model]")) option.hidden = !model;
  Object.assign($("#undo"), { disabled: !last, title: last ? `Undo ${eventInWords(last)}` : "" });
  Object.assign($("#redo"), { disabled: !undone, title: undone ? `Redo ${eventInWords(undone)} (Shift + Z)` : "" });
  $("#open-update").hidden = !state.can_update;
  $("#open-update").classList.toggle("primary", !state.up_to_date);
}

function eventInWords({ kind, value, n }) {
  return {
    class: `the class ${value}`,
    label: `${value ? formatLabels(value) : "no label"} for ${counted(n, state.unit)}`,
    labels: `the labels of ${counted(n, state.unit)}`,
    rename: value.endsWith(";") ? `deleting ${value.slice(0, -1)}` : `renaming ${value.replace(";", " to ")}`,
    prototype: `the choice of ${counted(n, "prototype")}`,
    rating: "a rating",
  }[kind];
}

function showSelection() {
  enlarged &&= Boolean(grid.current);
  showEnlarged(enlarged ? grid.current : undefined);
  const cells = targets();
  const which = enlarged ? `this ${state.unit}` : counted(cells.length, state.unit);
  $("#selection").textContent = cells.length ? `Put ${which} in` : `Select ${state.unit}s, then a class`;
  $("aside").classList.toggle("idle", !cells.length);
  showTicks(cells);
  showDetails(grid.current, state.model, () => enlarge(true));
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

function decide(path, body, done) {
  return enqueue(async () => {
    remember("events", [...ownEvents.add(await post(path, body))]);
    return done;
  });
}

/** The targets, which are then selected no more. */
function takeSelection() {
  const cells = targets();
  grid.choose([]);
  if (!cells.length) status("Select some cells first");
  return cells;
}

const indicesOf = (cells) => cells.map((cell) => cell.index);

/** Give each cell the labels that `namesOf` gives for it, as one decision. */
function labelEach(cells, namesOf) {
  if (!cells.length) return false;
  const body = { indices: indicesOf(cells), names: cells.map(namesOf), shown: cells.map((cell) => cell.labels) };
  // So that a quick second decision about these cells is not taken for a conflict.
  cells.forEach((cell, i) => Object.assign(cell, { labels: body.names[i] }));
  ticks.clear();
  const [text, other] = new Set(body.names.map((names) => names.join(" + ")));
  const how = other !== undefined ? "with their labels" : text ? `as ${text}` : "with no label";
  return decide("labels", body, `${counted(cells.length, state.unit)} saved ${how}`);
}

const label = (names) => labelEach(takeSelection(), () => names);
const saveTicks = () => ticks.size && labelEach(takeSelection(), tickedLabels);

function acceptCalls() {
  const named = takeSelection().filter((cell) => cell.best_guess && cell.predicted === cell.best_guess);
  if (!named.length) status("Select cells that the model has named");
  labelEach(named, (cell) => cell.predicted.split(";"));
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
    if (!last) return "Nothing is left to undo";
    const isForeign = last.id > state.first_version && !ownEvents.has(last.id);
    if (isForeign && !confirm(`The last decision was made in another tab: ${eventInWords(last)}. Undo it?`)) {
      return "Nothing was undone";
    }
    await post("undo", { event: last.id });
    return `Undid ${eventInWords(last)}`;
  });
}

function redo() {
  enqueue(async () => {
    const { undone } = state;
    if (undone) await post("redo", { event: undone.id });
    return undone ? `Redid ${eventInWords(undone)}` : "Nothing is left to redo";
  });
}

async function addClass(event) {
  event.preventDefault();
  const input = event.target.elements.name;
  const [name, cells] = [input.value.trim(), targets()];
  const saved = cells.length ? labelEach(cells, () => [name]) : decide("classes", { name }, `Added the class ${name}`);
  if (!(await saved)) return;
  input.value = "";
  input.blur();
  [...document.querySelectorAll("#classes input")].find((box) => box.value === name)?.scrollIntoView({ block: "nearest" });
  grid.choose([]);
}

const rate = () => ratePairs(grid.selected, decide).catch((error) => complain(error.message));

const KEYS = {
  arrowleft: (event) => move(-1, 0, event.shiftKey),
  arrowright: (event) => move(1, 0, event.shiftKey),
  arrowup: (event) => move(0, -1, event.shiftKey),
  arrowdown: (event) => move(0, 1, event.shiftKey),
  pageup: () => turn(-1),
  pagedown: () => turn(1),
  " ": () => grid.current && grid.invert([grid.current]),
  enter: saveTicks,
  escape: () => {
    ticks.clear();
    if (enlarged) enlarge(false);
    else grid.choose([]);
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
  f: () => enlarge(!enlarged),
  z: (event) => (event.shiftKey ? redo() : undo()),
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
  if (altKey || ((ctrlKey || metaKey) && key !== "z" && (shiftKey || key !== "a"))) return;
  // By position, because Shift and many layouts change what a digit key types.
  const name = /^(Digit|Numpad)\d$/.test(code) && classKeys(state).get(code.at(-1));
  const action = name ? () => (shiftKey ? tick(name, targets()) : label([name])) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  if (!repeat || key.startsWith("arrow")) action(event);
}

const update = () => queue.then(() => start("update", {}, refresh));

const CLICKS = {
  undo,
  redo,
  several: saveTicks,
  "previous-cell": () => move(-1, 0),
  "next-cell": () => move(1, 0),
  "close-enlarged": () => enlarge(false),
  "open-editing": () => editClasses(state, decide),
  "open-update": update,
  "update-after": update,
  accept: acceptCalls,
  pick,
  clear: () => label([]),
  previous: () => turn(-1),
  next: () => turn(1),
  retrain: () => queue.then(() => start("retraining", { recipe: $("#recipe").value || null }, refresh)),
  "select-all": () => grid.chooseAll(),
  "open-rating": rate,
  "open-help": () => $("#help").showModal(),
  "open-retraining": () => $("#retraining").showModal(),
};
for (const [id, action] of Object.entries(CLICKS)) $(`#${id}`).onclick = action;
// A search is of all cells. The list of galleries then shows where its matches are.
$("#search").oninput = ({ target }) => go(target.value ? { kind: "all", key: "", page: 0 } : { page: 0 });
$("#hide-labelled").onchange = () => go({ page: 0 });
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

keepValues(["#search", "#hide-labelled", "#order"].map($));
await refresh();
window.onfocus = sync;
setInterval(sync, SYNC_MS);
