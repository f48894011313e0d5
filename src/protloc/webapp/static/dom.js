// Building the page. Text only ever becomes text nodes, so no name can turn into markup.

export const $ = (selector) => document.querySelector(selector);

export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function swatch(colour) {
  const element = el("span", { className: "swatch" });
  element.style.background = colour ?? "transparent";
  return element;
}

export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const formatLabels = (labels) => labels.replaceAll(";", " + ");
