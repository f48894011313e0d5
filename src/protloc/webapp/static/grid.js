// The gallery's tiles, and selecting them by mouse and keyboard.

import { cellImage } from "./display.js";
import { $, el, percent, formatLabels, swatch } from "./dom.js";

const DRAG_PIXELS = 6;

export class Grid {
  /** `changed` is told of each new selection or cursor, and `opened` of a double click. */
  constructor(changed, opened) {
    Object.assign(this, { changed, box: $("#cells"), cells: [], chosen: new Set(), cursor: -1 });
    $("#scroller").onpointerdown = (event) => this.press(event);
    this.box.ondblclick = (event) => this.positionAt(event) >= 0 && opened();
  }

  get tiles() {
    return [...this.box.children];
  }

  get current() {
    return this.cells[this.cursor];
  }

  /** A cell whose thumbnail cannot be shown is never labelled blind. */
  get selected() {
    const tiles = this.tiles;
    return this.cells.filter((cell, i) => this.chosen.has(cell.index) && !tiles[i].querySelector(".missing"));
  }

  show(cells, colours) {
    const thumbnails = new Map(this.cells.map((cell, i) => [cell.index, this.box.children[i].firstChild]));
    this.cells = cells;
    this.box.replaceChildren(
      ...cells.map((cell) => tile(cell, thumbnails.get(cell.index) ?? cellImage("thumbnail", cell), colours)),
    );
    this.cursor = Math.min(this.cursor, cells.length - 1);
    this.choose(cells.map((cell) => cell.index).filter((index) => this.chosen.has(index)));
  }

  choose(indices) {
    this.chosen = new Set(indices);
    this.tiles.forEach((element, i) => {
      element.ariaSelected = this.chosen.has(this.cells[i].index);
      element.classList.toggle("cursor", i === this.cursor);
    });
    this.changed();
  }

  chooseAll() {
    this.choose(this.cells.map((cell) => cell.index));
  }

  invert(cells = this.cells) {
    const indices = new Set(this.chosen);
    for (const { index } of cells) indices.delete(index) || indices.add(index);
    this.choose(indices);
  }

  goTo(position, extending) {
    const from = this.cursor < 0 ? position : this.cursor;
    const passed = extending ? this.cells.slice(Math.min(from, position), Math.max(from, position) + 1) : [];
    this.cursor = position;
    this.choose([...this.chosen, ...passed.map((cell) => cell.index)]);
  }

  move(across, down, extending) {
    const columns = getComputedStyle(this.box).gridTemplateColumns.split(" ").length;
    const position = this.cursor < 0 ? 0 : this.cursor + across + down * columns;
    if (!this.cells[position]) return;
    this.box.focus({ preventScroll: true });
    this.goTo(position, extending);
    this.box.children[position].scrollIntoView({ block: "nearest" });
  }

  positionAt(event) {
    return this.tiles.indexOf(event.target.closest(".tile"));
  }

  press(down) {
    const scroller = $("#scroller");
    if (down.button !== 0 || (down.target === scroller && down.offsetX >= scroller.clientWidth)) return;
    const [before, scrolled, band] = [[...this.chosen], scroller.scrollTop, el("div", { id: "band" })];
    document.onpointermove = ({ clientX, clientY }) => {
      const [x, y] = [down.clientX, down.clientY + scrolled - scroller.scrollTop];
      if (!band.isConnected && Math.hypot(clientX - x, clientY - y) < DRAG_PIXELS) return;
      document.body.append(band);
      const [left, top] = [Math.min(x, clientX), Math.min(y, clientY)];
      const [width, height] = [Math.abs(x - clientX), Math.abs(y - clientY)];
      band.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
      const touched = this.tiles.map((element) => {
        const own = element.getBoundingClientRect();
        return own.right > left && own.left < left + width && own.bottom > top && own.top < top + height;
      });
      this.choose([...before, ...this.cells.filter((_, i) => touched[i]).map((cell) => cell.index)]);
    };
    document.onpointerup = document.onpointercancel = ({ type }) => {
      document.onpointermove = document.onpointerup = document.onpointercancel = null;
      const position = this.positionAt(down);
      if (type === "pointerup" && !band.isConnected && position >= 0) {
        this.goTo(position, down.shiftKey);
        if (!down.shiftKey) this.invert([this.current]);
      }
      band.remove();
    };
  }
}

function tile(cell, image, colours) {
  const named = cell.best_guess && cell.predicted === cell.best_guess;
  const labels = cell.labels.map((name) => el("span", { className: "chip" }, swatch(colours.get(name)), name));
  return el(
    "figure",
    { className: "tile", role: "option", title: cell.origin },
    image,
    el("div", { className: "chips" }, cell.picked && el("span", { className: "chip star" }, "★"), ...labels),
    el(
      "figcaption",
      {},
      cell.predicted && swatch(colours.get(cell.predicted.split(";")[0])),
      el("span", { className: "call" }, formatLabels(cell.predicted) || cell.sample || cell.compartment || cell.origin),
      named && el("span", { className: "soft" }, percent(cell.confidence)),
    ),
  );
}
