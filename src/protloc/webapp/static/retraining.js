// The retraining dialog: what to start from, the progress, and the held-out test.

import { $, el, number, percent, formatLabels } from "./dom.js";
import { get, post } from "./server.js";

const RECIPES = {
  default: "Use only my labels",
  prototypes: "Use only my labels, and show the example behind each call (prototypes)",
  artmap: "Use only my labels, learned cell by cell (ARTMAP, a published method)",
};
const POLL_MS = 250;
let following = false;

const share = (right, of) => (right === null ? "–" : percent(right / of));

function score(title, right, n) {
  return el(
    "div",
    { className: "score" },
    el("span", { className: "soft" }, title),
    el("b", {}, share(right, n)),
    el("span", { className: "soft" }, right === null ? "there was no model" : `${number(right)} of ${number(n)} right`),
  );
}

function table(classes) {
  const row = (tag, texts) => el("tr", {}, ...texts.map((text) => el(tag, {}, text)));
  return el(
    "table",
    {},
    row("th", ["Your label", "Cells", "Right before", "Right after", "Unknown before", "Unknown after"]),
    ...classes.map(({ name, n, before, after, unknown_before, unknown_after }) => row("td", [
      formatLabels(name), number(n), share(before, n), share(after, n),
      before === null ? "–" : number(unknown_before), number(unknown_after),
    ])),
  );
}

export function showReport({ report, run_model, command, last }) {
  if (!$("#recipe").options.length) {
    $("#recipe").append(
      ...(run_model ? [new Option(`Add my labels to the model ${run_model}`, "")] : []),
      ...Object.entries(RECIPES).map(([name, text]) => new Option(text, name)),
    );
  }
  if (!report) return;
  const { total, classes, notes } = report.test;
  $("#report").replaceChildren(el(
    "div",
    {},
    report.event !== (last?.id ?? 0) && el("p", { className: "caveat" }, "Your labels have changed since this retraining."),
    ...report.taken_over.map((text) => el("p", { className: "caveat" }, text)),
    report.changed.length > 0 && el("h3", {}, "Calls that changed in this run"),
    el("ul", {}, ...report.changed.map((text) => el("li", {}, text))),
    el("h3", {}, "Your labelled cells, each called by a model that was not taught it"),
    total && el("div", { className: "scores" }, score("Before", total.before, total.n), "→", score("After", total.after, total.n)),
    total && table(classes),
    el("ul", { className: total ? "soft" : "" }, ...notes.map((text) => el("li", {}, text))),
    ...report.warnings.map((text) => el("p", { className: "caveat" }, text)),
    el("h3", {}, "The new model"),
    el("p", {}, `It learned ${report.learned}. The galleries now show its calls. `
      + "The run's tables and report are unchanged; for new ones, run:"),
    el("code", {}, command),
  ));
}

/** Show the progress of a retraining until it ends, and then call `done`. */
export async function follow(done) {
  if (following) return;
  following = $("#retrain").disabled = $("#report").hidden = true;
  let job;
  while ((job = await get("retraining").catch((error) => ({ error: error.message }))).doing) {
    $("#job").replaceChildren(el("p", {}, `${job.doing}…`), el("progress", job.done ? { value: job.done } : {}));
    $("#open-retraining").textContent = "Retraining…";
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  await done();
  $("#job").replaceChildren(job.error ? el("p", { className: "alarm" }, job.error) : "");
  $("#open-retraining").textContent = "Retrain…";
  following = $("#retrain").disabled = false;
  $("#report").hidden = Boolean(job.error);
  if (job.error && !$("#retraining").open) $("#retraining").showModal();
}

export async function retrain(done) {
  try {
    await post("retraining", { recipe: $("#recipe").value || null });
    await follow(done);
  } catch (error) {
    $("#job").replaceChildren(el("p", { className: "alarm" }, error.message));
  }
}
