// Helpers that build HTML and SVG elements, and that format numbers. A string that is given to them
// always becomes text and never markup, so names and errors from a job cannot inject any. The build
// joins the scripts of this folder into one, with this file first.
"use strict";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (![null, undefined, false, ""].includes(child)) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en");
const plural = (number, noun, nouns = `${noun}s`) => `${count(number)} ${number === 1 ? noun : nouns}`;
const cut = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${units[unit]}`;
}
const sizeIfAny = (bytes) => (bytes ? size(bytes) : "");

function time(seconds) {
  if (seconds === null) return "";
  if (seconds < 1) return `${Number((seconds * 1000).toPrecision(3))} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

const countIfAny = (number) => (number ? count(number) : "");

// What is measured of each task beside its time: a title, the API's field, and its format.
const MEASURES = [
  ["Rows read", "rows_read", count],
  ["Rows written", "rows_written", count],
  ["Shuffle read", "shuffle_read_bytes", size],
  ["Shuffle written", "shuffle_written_bytes", size],
  ["Spilled", "spilled_bytes", size],
];

const date = (unixMs) => (unixMs ? new Date(unixMs).toLocaleString() : "");
const badge = (state) => html("span", { class: `badge ${state}` }, state);
const note = (text) => html("p", { class: "note" }, text);
const errorBox = (text) => text && html("pre", { class: "error" }, text);
const section = (title, ...body) =>
  html("section", { "data-key": title }, html("h2", { tabindex: -1 }, title), body);
const scrolling = (content) => html("div", { class: "scroll", "data-key": "scroll" }, content);

function progress(done, all) {
  const bar = html("progress", { value: done, max: Math.max(all, 1) });
  return html("span", { class: "progress" }, bar, `${count(done)} / ${count(all)}`);
}

function facts(entries) {
  const shown = Object.entries(entries).filter(([, value]) => value !== "");
  const pair = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "facts" }, shown.map(pair));
}

// A column is [heading, row => content], with "number" after them to align it right, or "wide" for
// a long text. In a narrow window each row becomes a card, but a "grid" scrolls sideways instead.
function table(rows, columns, ifEmpty, layout = "cards") {
  if (!rows.length) return note(ifEmpty);
  const head = columns.map(([title, , kind = ""]) => html("th", { class: kind }, title));
  const line = (row) => {
    const cells = columns.map(([, cell, kind = ""], at) =>
      html("td", { class: kind, "data-title": head[at].textContent }, cell(row)));
    return html("tr", { "data-key": cells[0].textContent }, cells);
  };
  return scrolling(html("table", { class: layout },
    html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows.map(line))));
}
