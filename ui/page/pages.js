// The UI's pages. Each function named ...Page takes the view that main.js has made of the address,
// and returns the page's content.

const PAGE_ROWS = 100;
const MOST_FINDINGS = 20;
const MOST_RESUME_NOTES = 8;

const link = (view, path, text) => html("a", { href: view.address(path) }, text);
const stageLink = (view, id) => id !== null && link(view, `/stages/${id}`, `Stage ${id}`);
const jobLink = (view, id) => id !== null && link(view, `/jobs/${id}`, `Job ${id}`);

const byteColumns = (of) => [
  ["Shuffle read", (row) => sizeIfAny(of(row).shuffle_read_bytes), "number"],
  ["Shuffle written", (row) => sizeIfAny(of(row).shuffle_written_bytes), "number"],
  ["Spilled", (row) => sizeIfAny(of(row).spilled_bytes), "number"],
];

function pager(view, total) {
  if (total <= PAGE_ROWS) return null;
  const to = (offset, text) => html("a", { href: view.with({ offset }) }, text);
  const end = Math.min(view.offset + PAGE_ROWS, total);
  return html("p", { class: "pager" },
    view.offset > 0 && to(Math.max(view.offset - PAGE_ROWS, 0), "Previous"),
    html("span", {}, `${count(view.offset + 1)} to ${count(end)} of ${count(total)}`),
    end < total && to(end, "Next"));
}

// One page of a table, in the reverse order of `rows`, so that the newest row comes first.
function pagedTable(view, rows, columns, ifEmpty) {
  const page = [...rows].reverse().slice(view.offset, view.offset + PAGE_ROWS);
  return [table(page, columns, ifEmpty), pager(view, rows.length)];
}

function findings(view, list) {
  const card = (finding) => html("div", { class: "finding", "data-kind": finding.kind },
    html("p", {}, stageLink(view, finding.stage), ` (${finding.stage_name}): `, html("b", {}, finding.text)),
    html("p", {}, finding.remedy));
  const earlier = list.length - MOST_FINDINGS;
  return list.length > 0 && section("Findings",
    list.slice(-MOST_FINDINGS).map(card),
    earlier > 0 && note(`Earlier stages have ${plural(earlier, "more finding")}.`));
}

// What was lost comes first, since a long run has a note for each of its stages.
function resumption({ tasks, notes }) {
  const ordered = [...notes.filter((one) => one.lost), ...notes.filter((one) => !one.lost)];
  const more = ordered.length - MOST_RESUME_NOTES;
  return notes.length > 0 && section("Resuming",
    tasks > 0 && note(`Earlier runs have finished ${plural(tasks, "task")}.`),
    ordered.slice(0, MOST_RESUME_NOTES).map((one) => html("p", {}, one.lost ? html("b", {}, one.text) : one.text)),
    more > 0 && note(`The driver's log has ${plural(more, "more such line")}.`));
}

const stageColumns = (view) => [
  ["Stage", (stage) => stageLink(view, stage.id)],
  ["Ends in", (stage) => stage.name],
  ["State", (stage) => [badge(stage.state), stage.runs > 1 && ` ran ${stage.runs} times`]],
  ["Tasks", (stage) => stage.state !== "skipped" && progress(stage.done, stage.tasks)],
  ["Failed", (stage) => stage.totals.failed || "", "number"],
  ["Time", (stage) => time(stage.duration), "number"],
  ...byteColumns((stage) => stage.totals),
];

const failureColumns = (view) => [
  ["At", (failure) => time(failure.time), "number"],
  ["What", (failure) => failure.kind],
  ["Where", (failure) => [
    jobLink(view, failure.job),
    stageLink(view, failure.stage),
    failure.kind === "task" && `, partition ${failure.partition}, executor ${failure.executor}`,
  ]],
  ["Cause", (failure) => html("pre", {}, failure.message), "wide"],
];

function applicationsPage(view, list) {
  return section("Applications", pagedTable(view, list, [
    ["Id", (one) => html("a", { href: `#/${encodeURIComponent(one.id)}/jobs` }, one.id)],
    ["Name", (one) => one.name],
    ["Master", (one) => one.master],
    ["State", (one) => badge(one.state)],
    ["Started", (one) => date(one.start_unix_ms)],
    ["Time", (one) => time(one.duration), "number"],
    ["Error", (one) => cut(one.error ?? "", 200), "wide"],
  ], "There are no event logs here."));
}

async function jobsPage(view) {
  const [jobs, found, resumed] = await Promise.all(["/jobs", "/findings", "/resumed"].map((path) => view.get(path)));
  const { application } = view;
  const skipped = (job) => job.skipped_stages > 0 && `, ${job.skipped_stages} skipped`;
  return [
    facts({
      Started: date(application.start_unix_ms),
      Time: time(application.duration),
      "Tasks complete": count(application.totals.complete),
      "Failed attempts": count(application.totals.failed),
      Shuffled: size(application.totals.shuffle_written_bytes),
      Spilled: size(application.totals.spilled_bytes),
    }),
    errorBox(application.error),
    application.state === "unfinished" &&
      note("The log has no end: the driver was killed, or it is still running."),
    resumption(resumed),
    findings(view, found),
    section("Jobs", pagedTable(view, jobs, [
      ["Job", (job) => jobLink(view, job.id)],
      ["Action", (job) => job.name],
      ["State", (job) => badge(job.state)],
      ["Stages", (job) => [job.stage_count, skipped(job)]],
      ["Tasks", (job) => progress(job.done, job.tasks)],
      ["Failed", (job) => job.failed_attempts || "", "number"],
      ["Started after", (job) => time(job.start), "number"],
      ["Time", (job) => time(job.duration), "number"],
    ], "No action has run.")),
  ];
}

async function jobPage(view) {
  const job = await view.get(`/jobs/${view.id}`);
  return [
    html("h1", {}, `Job ${job.id}: ${job.name} `, badge(job.state)),
    errorBox(job.error),
    findings(view, job.findings),
    section("Stage graph",
      stageGraph(job.stages, (stage) => view.address(`/stages/${stage.id}`)),
      job.omitted_stages > 0 && note(`${plural(job.omitted_stages, "more skipped stage")} not shown.`)),
    section("Stages", pagedTable(view, job.stages, stageColumns(view))),
  ];
}

async function stagesPage(view) {
  const stages = await view.get("/stages");
  return section("Stages", pagedTable(view, stages, stageColumns(view), "No action has run."));
}

function taskTable(view, page) {
  const sorting = (title, order) => view.isReport ? title :
    html("a", { href: view.with({ order, offset: 0 }) }, title, order === view.order && " ▾");
  const orders = ["shuffle_read_bytes", "shuffle_written_bytes", "spilled_bytes"];
  return [
    table(page.tasks, [
      [sorting("Partition", "partition"), (task) => task.partitions > 1 ? `${task.partition} and ${task.partitions - 1} more` : task.partition, "number"],
      ["Attempt id", (task) => task.attempt, "number"],
      ["Executor", (task) => task.executor, "number"],
      ["State", (task) => [badge(task.state), task.speculative && " speculative"]],
      ["Started after", (task) => time(task.start), "number"],
      [sorting("Time", "duration"), (task) => time(task.duration), "number"],
      ...byteColumns((task) => task).map(([title, ...rest], at) => [sorting(title, orders[at]), ...rest]),
    ], "There are no tasks to show."),
    view.isReport ? page.count > PAGE_ROWS && note(`The slowest of ${count(page.count)}.`)
      : pager(view, page.count),
  ];
}

async function stagePage(view) {
  const path = `/stages/${view.id}`;
  const [stage, tasks, lanes, failures] = await Promise.all([
    view.get(path),
    view.get(`${path}/tasks`, { order: view.order, offset: view.offset, limit: PAGE_ROWS }),
    view.get(`${path}/timeline`),
    view.get("/failures"),
  ]);
  const own = failures.filter((failure) => failure.stage === stage.id).slice(-10).reverse();
  const { totals } = stage;
  const ended = totals.complete + totals.failed + totals.cancelled;
  return [
    html("h1", {}, `Stage ${stage.id}: ${stage.name} `, badge(stage.state)),
    facts({
      "Part of": stage.jobs.map((id) => [jobLink(view, id), " "]),
      Tasks: progress(stage.done, stage.tasks),
      Time: time(stage.duration),
      "Time of all tasks": time(totals.task_seconds),
      "Shuffle read": sizeIfAny(totals.shuffle_read_bytes),
      "From other executors": sizeIfAny(totals.shuffle_remote_bytes),
      "Shuffle written": sizeIfAny(totals.shuffle_written_bytes),
      Spilled: sizeIfAny(totals.spilled_bytes),
    }),
    stage.choices !== "" && note(`Adaptive planning: ${stage.choices}.`),
    tasks.count < ended && note(`Only ${count(tasks.count)} of its attempts are kept.`),
    findings(view, stage.findings),
    own.length > 0 && section("Latest failures", table(own, failureColumns(view))),
    section("Timeline", timeline(lanes)),
    section("Distributions", distributions(stage.distributions)),
    section("Tasks", taskTable(view, tasks)),
  ];
}

async function executorsPage(view) {
  const [executors, lanes] = await Promise.all([view.get("/executors"), view.get("/timeline")]);
  return [
    section("Executors", pagedTable(view, executors, [
      ["Id", (one) => one.id, "number"],
      ["Node", (one) => one.node],
      ["State", (one) => [badge(one.state), " ", cut(one.reason ?? "", 80)]],
      ["Busy slots", (one) => `${one.totals.running} / ${one.slots}`, "number"],
      ["Complete", (one) => count(one.totals.complete), "number"],
      ["Failed", (one) => one.totals.failed || "", "number"],
      ["Task time", (one) => time(one.totals.task_seconds), "number"],
      ["Peak memory", (one) => sizeIfAny(one.peak_memory_bytes), "number"],
      ["Cached", (one) => sizeIfAny(one.cached_bytes), "number"],
      ...byteColumns((one) => one.totals),
    ], "None has joined.")),
    section("Timeline", timeline(lanes)),
  ];
}

async function cachePage(view) {
  return section("Cached RDDs", pagedTable(view, await view.get("/cache"), [
    ["RDD", (rdd) => rdd.id, "number"],
    ["Name", (rdd) => rdd.name],
    ["Made by", (rdd) => rdd.operation && `${rdd.operation} at ${rdd.site}`],
    ["Level", (rdd) => rdd.storage_level],
    ["Partitions cached", (rdd) => progress(rdd.cached_partitions, rdd.partitions)],
    ["Size", (rdd) => size(rdd.bytes), "number"],
    ["At most", (rdd) => `${plural(rdd.most_cached_partitions, "partition")}, ${size(rdd.most_bytes)}`],
  ], "No job has used a cached RDD."));
}

async function failuresPage(view) {
  const failures = await view.get("/failures");
  return section("Failures", pagedTable(view, failures, failureColumns(view), "Nothing has failed."));
}

async function settingsPage(view) {
  const settings = Object.entries(await view.get("/settings"));
  const columns = [["Setting", ([name]) => name], ["Value", ([, value]) => value, "wide"]];
  return section("Settings", table(settings, columns, "None is set."),
    note(`The others have the defaults of Iskra ${view.application.iskra_version}.`));
}
