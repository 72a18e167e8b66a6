// The UI's pages. Each function named ...Page takes the view that main.js has made of the address,
// and returns the page's content.

const MOST_FINDINGS = 20;
const MOST_RESUME_NOTES = 8;
const MOST_ACCUMULATORS = 20;
const MOST_LOSSES = 50;

const link = (view, path, text) => html("a", { href: view.address(path) }, text);
const stageLink = (view, id) => id !== null && link(view, `/stages/${id}`, `Stage ${id}`);
const jobLink = (view, id) => id !== null && link(view, `/jobs/${id}`, `Job ${id}`);

const byteColumns = (of) => [
  ["Shuffle read", (row) => sizeIfAny(of(row).shuffle_read_bytes), "number"],
  ["Shuffle written", (row) => sizeIfAny(of(row).shuffle_written_bytes), "number"],
  ["Spilled", (row) => sizeIfAny(of(row).spilled_bytes), "number"],
];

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

// The ones that changed last come first, since a loop may make one in each round.
function accumulators(list) {
  const more = list.length - MOST_ACCUMULATORS;
  return list.length > 0 && section("Accumulators",
    table([...list].sort((a, b) => b.time - a.time).slice(0, MOST_ACCUMULATORS), [
      ["Made at", (one) => one.site],
      ["Total", (one) => one.value ?? "not a number", "number"],
      ["Last added to after", (one) => time(one.time), "number"],
    ]),
    more > 0 && note(`The API has ${plural(more, "older accumulator")}.`));
}

function losses(view, list) {
  const kinds = { output: "output lost", cached: "lost from the cache", evicted: "evicted from the cache" };
  const more = list.length - MOST_LOSSES;
  return list.length > 0 && section("Lost and computed again",
    table([...list].sort((a, b) => b.time - a.time).slice(0, MOST_LOSSES), [
      ["Of", (one) => one.kind === "output" ? stageLink(view, one.stage) : link(view, "/cache", `RDD ${one.rdd}`)],
      ["Name", (one) => one.name],
      ["What", (one) => kinds[one.kind]],
      ["Partitions", (one) => one.partitions],
      ["Back again", (one) => progress(one.regained, one.lost)],
      ["Last lost after", (one) => time(one.time), "number"],
    ]),
    more > 0 && note(`The API has ${plural(more, "earlier loss", "earlier losses")}.`));
}

// The losses of these stages, and of the cached RDDs in them.
function lossesIn(stages, list) {
  const rdds = new Set(stages.flatMap((stage) => stage.rdds.map((rdd) => rdd.id)));
  return list.filter((one) => rdds.has(one.rdd) || stages.some((stage) => stage.id === one.stage));
}

function adaptations(view, stages) {
  const adapted = stages.filter((stage) => stage.choices !== "");
  return adapted.length > 0 && section("What adapted",
    adapted.map((stage) => html("p", {}, stageLink(view, stage.id), `: ${stage.choices}.`)));
}

// Says in a few words how a stage has departed from one run with one task for each partition.
function remarks(stage) {
  const said = [
    stage.lost > 0 && `${count(stage.lost)} lost`,
    stage.runs > 1 && `ran ${stage.runs} times`,
    stage.resumed_tasks > 0 && stateOf(stage) !== "resumed" && `${plural(stage.resumed_tasks, "task")} resumed`,
    stage.choices !== "" && "adapted",
  ].filter(Boolean).join(", ");
  return said && html("span", { class: "remark", title: stage.choices }, said);
}

const stageColumns = (view) => [
  ["Stage", (stage) => stageLink(view, stage.id)],
  ["Ends in", (stage) => stage.name, "name"],
  ["State", (stage) => [badge(stateOf(stage)), " ", remarks(stage)]],
  ["Tasks", (stage) => stage.state !== "skipped" && progress(stage.done, stage.tasks)],
  ["Failed", (stage) => stage.totals.failed || "", "number"],
  ["Time", (stage) => time(stage.duration), "number"],
  ["Rows read", (stage) => countIfAny(stage.rows_read), "number"],
  ["Rows written", (stage) => countIfAny(stage.rows_written), "number"],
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
    ["Id", (one) => html("a", { href: `#/${encodeURIComponent(one.id)}/jobs` }, one.id), "name"],
    ["Name", (one) => one.name],
    ["Master", (one) => one.master],
    ["State", (one) => badge(one.state)],
    ["Started", (one) => date(one.start_unix_ms)],
    ["Time", (one) => time(one.duration), "number"],
    ["Error", (one) => cut(one.error ?? "", 200), "wide"],
  ], "There are no event logs here."));
}

async function jobsPage(view) {
  const [jobs, found, resumed, lost, totals] = await Promise.all(
    ["/jobs", "/findings", "/resumed", "/losses", "/accumulators"].map((path) => view.get(path)));
  const hasGroups = jobs.some((job) => job.group !== null);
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
    losses(view, lost.filter((one) => one.kind !== "evicted")),
    section("Jobs", pagedTable(view, jobs, [
      ["Job", (job) => jobLink(view, job.id)],
      ...(hasGroups ? [["Group", (job) => job.group]] : []),
      ["Action", (job) => [job.name, job.description && html("div", { class: "note" }, job.description)], "name"],
      ["State", (job) => [badge(job.state), job.lost > 0 && [" ", html("span", { class: "remark" }, `${count(job.lost)} lost`)]]],
      ["Stages", (job) => [job.stage_count, skipped(job)]],
      ["Tasks", (job) => job.tasks > 0 && progress(job.done, job.tasks)],
      ["Failed", (job) => job.failed_attempts || "", "number"],
      ["Started after", (job) => time(job.start), "number"],
      ["Time", (job) => time(job.duration), "number"],
    ], "No action has run.")),
    accumulators(totals),
  ];
}

async function jobPage(view) {
  const [job, lost] = await Promise.all([view.get(`/jobs/${view.id}`), view.get("/losses")]);
  return [
    html("h1", {}, `Job ${job.id}: ${job.name} `, badge(job.state)),
    facts({
      Group: job.group ?? "",
      Description: job.description ?? "",
      Tasks: job.tasks > 0 ? progress(job.done, job.tasks) : "",
      Time: time(job.duration),
    }),
    errorBox(job.error),
    findings(view, job.findings),
    losses(view, lossesIn(job.stages, lost)),
    adaptations(view, job.stages),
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

async function stagePage(view) {
  const path = `/stages/${view.id}`;
  const [stage, tasks, lanes, failures, lost] = await Promise.all([
    view.get(path),
    tasksOf(view),
    view.get(`${path}/timeline`),
    view.get("/failures"),
    view.get("/losses"),
  ]);
  const own = failures.filter((failure) => failure.stage === stage.id).slice(-10).reverse();
  const { totals } = stage;
  const ended = totals.complete + totals.failed + totals.cancelled;
  return [
    html("h1", {}, `Stage ${stage.id}: ${stage.name} `, badge(stateOf(stage))),
    facts({
      "Part of": stage.jobs.map((id) => [jobLink(view, id), " "]),
      Tasks: stage.state === "skipped" ? "" : progress(stage.done, stage.tasks),
      Time: time(stage.duration),
      "Time of all tasks": time(totals.task_seconds),
      "Tasks resumed": countIfAny(stage.resumed_tasks),
      "Rows read": countIfAny(stage.rows_read),
      "Rows written": countIfAny(stage.rows_written),
      "Shuffle read": sizeIfAny(totals.shuffle_read_bytes),
      "From other executors": sizeIfAny(totals.shuffle_remote_bytes),
      "Shuffle written": sizeIfAny(totals.shuffle_written_bytes),
      Spilled: sizeIfAny(totals.spilled_bytes),
    }),
    tasks.kept < ended && note(`Only ${count(tasks.kept)} of its attempts are kept.`),
    findings(view, stage.findings),
    losses(view, lossesIn([stage], lost)),
    stage.choices !== "" && section("What adapted", html("p", {}, `${stage.choices}.`)),
    own.length > 0 && section("Latest failures", table(own, failureColumns(view))),
    section("Timeline", timeline(lanes)),
    section("Distributions", distributions(stage.distributions)),
    section("Tasks", taskTable(view, tasks)),
  ];
}

// The logs that the server keeps of the application. A report has none.
const logsOf = (view) =>
  view.get("/logs").then(({ logs }) => logs, (error) => error instanceof Missing ? [] : Promise.reject(error));
const logLink = (view, log, text) => log && html("a", { href: view.url(`/logs/${encodeURIComponent(log.name)}`) }, text);

async function logsPage(view) {
  const rank = (log) => (log.name === "driver" ? -1 : Number(log.name));
  const lastFirst = [...await logsOf(view)].sort((a, b) => rank(b) - rank(a));
  return section("Logs", pagedTable(view, lastFirst, [
    ["Log", (log) => logLink(view, log, log.name === "driver" ? "Driver" : `Executor ${log.name}`)],
    ["Size", (log) => size(log.bytes), "number"],
  ], view.isReport ? "A report holds no logs. Read them with iskra history."
    : "No logs are kept. They are stored beside the event log, if iskra.eventLog.dir is set."));
}

async function executorsPage(view) {
  const [executors, lanes, logs] = await Promise.all([view.get("/executors"), view.get("/timeline"), logsOf(view)]);
  const logsByName = new Map(logs.map((log) => [log.name, log]));
  return [
    section("Executors", pagedTable(view, executors, [
      ["Id", (one) => one.id, "number"],
      ...(logs.length ? [["Log", (one) => logLink(view, logsByName.get(String(one.id)), "Log")]] : []),
      ["Node", (one) => one.node],
      ["State", (one) => [badge(one.state), " ", cut(one.reason ?? "", 80)], "name"],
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
    ["Lost", (rdd) => countIfAny(rdd.lost), "number"],
    ["Evicted", (rdd) => countIfAny(rdd.evicted), "number"],
    ["Computed again", (rdd) => countIfAny(rdd.regained), "number"],
    ["At most", (rdd) => `${plural(rdd.most_cached_partitions, "partition")}, ${size(rdd.most_bytes)}`],
  ], "No job has used a cached RDD."));
}

async function failuresPage(view) {
  const [failures, lost] = await Promise.all([view.get("/failures"), view.get("/losses")]);
  return [
    losses(view, lost),
    section("Failures", pagedTable(view, failures, failureColumns(view), "Nothing has failed.")),
  ];
}

async function settingsPage(view) {
  const settings = Object.entries(await view.get("/settings"));
  const columns = [["Setting", ([name]) => name, "name"], ["Value", ([, value]) => value, "wide"]];
  return section("Settings", table(settings, columns, "None is set."),
    note(`The others have the defaults of Iskra ${view.application.iskra_version}.`));
}
