"use strict";
// Builds the pages' elements. Children that are strings become text nodes, never markup.

/** @typedef {Node | string | number | null | false | Child[]} Child */

/** @type {(node: Element, attributes: Record<string, unknown>, children: Child[]) => any} */
const fill = (node, attributes, children) => {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false) node.setAttribute(name, value);
  }
  for (const child of children.flat(3)) if (child || child === 0) node.append(child);
  return node;
};

/** @type {(tag: string, attributes?: Record<string, unknown>, ...children: Child[]) => any} */
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Record<string, unknown>, ...children: Child[]) => any} */
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(seconds: number) => string} */
const clock = (seconds) => {
  const millis = Math.floor(seconds * 1000 + 1e-4);
  const parts = [[Math.floor(millis / 864e5), "d"], [Math.floor(millis / 36e5) % 24, "h"], [Math.floor(millis / 6e4) % 60, "m"], [(millis % 6e4) / 1000, "s"]];
  return parts.filter(([count]) => count).map(([count, unit]) => `${count}${unit}`).join("") || "0s";
};

/** @type {(count: number, one: string, many: string) => string} */
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

/** What was simulated, and what that takes as given. @type {(heading: any) => Child} */
const provenanceView = ({ provenance, remarks }) =>
  [html("p", { class: "dim" }, provenance), remarks.map(({ label, text }) => html("p", {}, html("span", { class: "open" }, `${label}: `), text))];

/** The index of the last row that begins at or before a time. @type {(rows: any[][], time: number) => number} */
const lastAt = (rows, time) => {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle][0] <= time) low = middle + 1;
    else high = middle;
  }
  return low - 1;
};


