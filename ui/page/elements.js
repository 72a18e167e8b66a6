// Helpers that build HTML and SVG elements, and that format numbers. A string that is given to them
// always becomes text and never markup, so names and errors from a job cannot inject any. The build
// joins the scripts of this folder into one, with this file first.
"use strict";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) element.append(child);
  }
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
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

const date = (unixMs) => (unixMs ? new Date(unixMs).toLocaleString() : "");
const badge = (state) => html("span", { class: `badge ${state}` }, state);
const note = (text) => html("p", { class: "note" }, text);
const errorBox = (text) => text && html("pre", { class: "error" }, text);
const section = (title, ...body) => html("section", {}, html("h2", {}, title), body);
const scrolling = (content) => html("div", { class: "scroll" }, content);

function progress(done, all) {
  const bar = html("progress", { value: done, max: Math.max(all, 1) });
  return html("span", { class: "progress" }, bar, `${count(done)} / ${count(all)}`);
}

function facts(entries) {
  const shown = Object.entries(entries).filter(([, value]) => value !== "");
  const pair = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  return html("dl", { class: "facts" }, shown.map(pair));
}

// A column is [heading, row => content], with "number" after them to align it right.
function table(rows, columns, ifEmpty) {
  if (!rows.length) return note(ifEmpty);
  const head = columns.map(([title, , kind = ""]) => html("th", { class: kind }, title));
  const line = (row) => columns.map(([, cell, kind = ""]) => html("td", { class: kind }, cell(row)));
  const body = html("tbody", {}, rows.map((row) => html("tr", {}, line(row))));
  return scrolling(html("table", {}, html("thead", {}, html("tr", {}, head)), body));
}
