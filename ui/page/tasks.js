// Tables of many pages, and the table of a stage's tasks, which the server sorts and filters.

const PAGE_ROWS = 100;

// The offset of the view's page, or of the last page if there are not that many.
const offsetWithin = (view, total) => Math.min(view.offset, Math.max(Math.ceil(total / PAGE_ROWS) - 1, 0) * PAGE_ROWS);

function pager(view, total, place) {
  if (total <= PAGE_ROWS) return null;
  const offset = offsetWithin(view, total);
  const [end, pages] = [Math.min(offset + PAGE_ROWS, total), Math.ceil(total / PAGE_ROWS)];
  const to = (text, target, isUsable) =>
    html("a", isUsable ? { href: view.with({ offset: target }) } : { "aria-disabled": true }, text);
  const page = { name: "page", type: "number", min: 1, max: pages, required: "", value: Math.floor(offset / PAGE_ROWS) + 1 };
  return html("form", { class: "pager paged", "data-key": place },
    html("span", {}, `${count(offset + 1)} to ${count(end)} of ${count(total)}`),
    html("span", { class: "steps" },
      to("First", 0, offset > 0),
      to("Previous", Math.max(offset - PAGE_ROWS, 0), offset > 0),
      to("Next", end, end < total),
      to("Last", (pages - 1) * PAGE_ROWS, end < total)),
    html("span", {}, html("label", {}, "Page ", html("input", page), ` of ${count(pages)} `), html("button", {}, "Go")));
}

const withPagers = (view, total, body) => [pager(view, total, "above"), body, pager(view, total, "below")];

// One page of a table, in the reverse order of `rows`, so that the newest row comes first.
function pagedTable(view, rows, columns, ifEmpty) {
  const offset = offsetWithin(view, rows.length);
  return withPagers(view, rows.length, table([...rows].reverse().slice(offset, offset + PAGE_ROWS), columns, ifEmpty));
}

const TASK_STATES = { "": "any", running: "running", complete: "complete", failed: "failed", cancelled: "cancelled", unfinished: "unfinished", repeat: "computed again" };
const RISING_ORDERS = ["partition", "executor", "start"]; // The others start with the greatest.

async function tasksOf(view) {
  const ask = (offset) => view.get(`/stages/${view.id}/tasks`, { ...view.parameters, offset, limit: PAGE_ROWS });
  const page = await ask(view.offset);
  return page.tasks.length || !page.count ? page : ask(offsetWithin(view, page.count));
}

function taskFilter(view) {
  const { state = "", executor = "", partition = "" } = view.parameters;
  const option = ([value, text]) => html("option", { value, ...(value === state && { selected: "" }) }, text);
  const number = (title, name, value) => html("label", {}, `${title} `, html("input", { name, value, type: "number", min: 0 }));
  return html("form", { class: "filter paged", "data-key": "filter" },
    html("label", {}, "State ", html("select", { name: "state" }, Object.entries(TASK_STATES).map(option))),
    number("Executor", "executor", executor),
    number("Partition", "partition", partition),
    html("button", {}, "Filter"),
    (state || executor || partition) !== "" &&
      html("a", { href: view.with({ state: "", executor: "", partition: "", offset: 0 }) }, "Show all"));
}

// A column's heading. A click sorts by the column, and another reverses the order.
function sorting(view, title, order) {
  if (view.isReport) return title;
  const isCurrent = order === (view.parameters.order ?? "duration");
  const isReversed = view.parameters.reverse === "true";
  const arrow = RISING_ORDERS.includes(order) === isReversed ? " ▾" : " ▴";
  return html("a", { href: view.with({ order, reverse: isCurrent && !isReversed, offset: 0 }) }, title, isCurrent && arrow);
}

function partitionsOf(task) {
  if (task.partitions === 0) return `a piece of ${task.partition}`;
  return task.partitions > 1 ? `${task.partition} and ${task.partitions - 1} more` : task.partition;
}

function taskTable(view, page) {
  const column = (title, order, cell) => [sorting(view, title, order), cell, "number"];
  const repeat = (task) => task.restored ? " restored" : task.repeat && " computed again";
  const body = table(page.tasks, [
    column("Partition", "partition", partitionsOf),
    ["State", (task) => [badge(task.state), task.speculative && " speculative", repeat(task)]],
    column("Time", "duration", (task) => time(task.duration)),
    column("Executor", "executor", (task) => task.executor),
    ["Attempt id", (task) => task.attempt, "number"],
    column("Started after", "start", (task) => time(task.start)),
    ...MEASURES.map(([title, field, format]) => column(title, field, (task) => task[field] ? format(task[field]) : "")),
  ], page.kept ? "No task passes the filter." : "There are no tasks to show.", "grid");
  if (view.isReport) return [body, page.count > PAGE_ROWS && note(`The slowest of ${count(page.count)}.`)];
  return [taskFilter(view), withPagers(view, page.count, body)];
}
