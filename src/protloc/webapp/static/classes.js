// The list of classes, its tick boxes, and the dialog that renames, merges or deletes one.

import { $, el, swatch } from "./dom.js";

export const ARTEFACT = "artefact";

/** The boxes that were ticked (true) or unticked (false), and not yet saved. */
export const ticks = new Map();

/** A cell's labels, once the ticks are saved. */
export function tickedLabels({ labels }) {
  const added = [...ticks.keys()].filter((name) => ticks.get(name));
  const kept = labels.filter((name) => !ticks.has(name) && !(name === ARTEFACT && added.length));
  return [...kept, ...added].toSorted();
}

function isTicked(name, cells) {
  return ticks.get(name) ?? (cells.length > 0 && cells.every((cell) => cell.labels.includes(name)));
}

export function tick(name, cells) {
  if (name !== ARTEFACT) ticks.set(name, !isTicked(name, cells));
  showTicks(cells);
}

/** Make the boxes show the labels of these cells. A dash means that only some have the class. */
export function showTicks(cells) {
  for (const box of document.querySelectorAll("#classes input")) {
    box.checked = isTicked(box.value, cells);
    box.indeterminate = !box.checked && !ticks.has(box.value) && cells.some((cell) => cell.labels.includes(box.value));
  }
  const sets = new Set(cells.map((cell) => tickedLabels(cell).join(" + ") || "no label"));
  $("#several").hidden = !ticks.size;
  $("#several .name").textContent = sets.size === 1 ? `Save as ${[...sets][0]}` : "Save the ticks";
}

/** The class of each digit key. 0 is the user's newest, if the model's classes leave it no other. */
export function classKeys({ classes, own_classes }) {
  const keys = new Map(classes.slice(0, -1).slice(0, 9).map((name, i) => [`${i + 1}`, name]));
  const newest = classes.slice(9, -1).at(-1);
  return own_classes.includes(newest) ? keys.set("0", newest) : keys;
}

/** `label` is given the names for the cells that `targets` gives. */
export function showClasses(state, colours, label, targets) {
  const { classes, own_classes } = state;
  const keys = new Map([...classKeys(state), ["X", ARTEFACT]].map(([key, name]) => [name, key]));
  const row = (name) => el(
    "div",
    { className: "class" },
    el(
      "button",
      { title: name, onclick: (event) => (event.shiftKey ? tick(name, targets()) : label([name])) },
      swatch(colours.get(name)),
      el("span", { className: "name" }, name),
      keys.has(name) && el("kbd", {}, keys.get(name)),
    ),
    el("input", {
      type: "checkbox",
      value: name,
      disabled: name === ARTEFACT,
      title: "Tick several classes for a protein that is in several places",
      ariaLabel: `Tick ${name}`,
      onchange: () => tick(name, targets()),
    }),
  );
  for (const name of ticks.keys()) if (!classes.includes(name)) ticks.delete(name);
  const isFirst = (name) => keys.get(name) === "0";
  $("#classes").replaceChildren(...classes.toSorted((a, b) => isFirst(b) - isFirst(a)).map(row));
  $("#open-editing").disabled = !own_classes.length;
}

/** `decide` saves a decision. */
export function editClasses({ classes, own_classes }, decide) {
  const [dialog, form] = [$("#editing"), $("#editing-form")];
  const { old, name } = form.elements;
  old.replaceChildren(...own_classes.map((each) => new Option(each)));
  $("#class-names").replaceChildren(...classes.slice(0, -1).map((each) => new Option(each)));
  name.value = "";
  name.oninput = () => {
    const merging = classes.some((each) => each !== old.value && each.toLowerCase() === name.value.trim().toLowerCase());
    $("#rename").textContent = merging ? "Merge" : "Rename";
  };
  name.oninput();
  const save = (to, done) => {
    dialog.close();
    decide("renaming", { old: old.value, new: to }, done);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    save(name.value, `${old.value} is now ${name.value}`);
  };
  $("#delete-class").onclick = () => save(null, `Deleted ${old.value} from your labels`);
  dialog.showModal();
}
