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
  const [hours, minutes, rest] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, +(seconds % 60).toFixed(3)];
  return (hours ? `${hours}h` : "") + (minutes ? `${minutes}m` : "") + (rest || seconds < 60 ? `${rest}s` : "");
};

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

/** Any JSON value, with lists of maps as tables. @type {(value: any) => Child} */
const valueView = (value) => {
  if (value === null || typeof value !== "object") return String(value ?? "-");
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  if (!Array.isArray(value)) return html("table", {}, Object.entries(value).map(([key, item]) => html("tr", {}, html("th", {}, key), html("td", {}, valueView(item)))));
  if (typeof value[0] !== "object") return value.join(", ") || "-";
  return html("table", {}, row("th", Object.keys(value[0])), value.map((item) => row("td", Object.values(item).map(valueView))));
};
