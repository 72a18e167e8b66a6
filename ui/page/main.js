// Shows the page that the address names, #/APPLICATION/TAB[/ID][?order=...&offset=...], keeps it
// current while the application runs, and always says whether it is.

// In a saved report, the API's answers by path. It is null if the page has a server to ask.
const REPORT = JSON.parse(document.getElementById("report").textContent);
const TABS = new Map([
  ["jobs", ["Jobs", jobsPage, jobPage]],
  ["stages", ["Stages", stagesPage, stagePage]],
  ["executors", ["Executors", executorsPage]],
  ["cache", ["Cache", cachePage]],
  ["failures", ["Failures", failuresPage]],
  ["logs", ["Logs", logsPage]],
  ["settings", ["Settings", settingsPage]],
]);
const API = "api/v1/applications";
const [LIVE_MS, STORED_MS, OVERDUE_MS] = [1000, 10000, 3000];
const MOST_REMEMBERED = 60;

class Unreachable extends Error {}
class Missing extends Error {}

// The latest answers, so that the pages which were visited can still be read once the driver is gone.
const remembered = new Map();

async function ask(view, path, parameters = {}) {
  const url = `${API}${path}?${new URLSearchParams(parameters)}`;
  const answer = await fetch(url).catch(() => null);
  // Whatever is not JSON comes from a proxy whose server has gone.
  const body = await answer?.json().catch(() => undefined);
  if (body === undefined) {
    view.isUnreachable = true;
    if (remembered.has(url)) return remembered.get(url);
    throw new Unreachable();
  }
  if (!answer.ok) throw new (answer.status === 404 ? Missing : Error)(body.error);
  remembered.delete(url);
  remembered.set(url, body);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.keys().next().value);
  return body;
}

async function fromReport(path) {
  if (!Object.hasOwn(REPORT, path)) throw new Missing("there is no such thing in this report");
  return REPORT[path];
}

function viewOf(hash) {
  const [place, query] = hash.split("?");
  const [, application = "", tab = "jobs", id] = place.split("/");
  const parameters = Object.fromEntries(new URLSearchParams(query));
  return {
    // The application's id, percent-encoded as it is in an address.
    name: application || (REPORT ? "report" : ""),
    tab: TABS.has(tab) ? tab : "jobs",
    id: id && Number(id),
    isReport: REPORT !== null,
    parameters,
    offset: Math.max(Math.trunc(parameters.offset) || 0, 0),
    get(path, asked) { return REPORT ? fromReport(path) : ask(this, `/${this.name}${path}`, asked); },
    url(path) { return `${API}/${this.name}${path}`; },
    address(path) { return `#/${this.name}${path}`; },
    // The address of this page with other parameters. One that is empty, false or 0 is left out.
    with(changes) {
      const kept = Object.entries({ ...parameters, ...changes }).filter(([, value]) => value);
      return `${place || "#/"}${kept.length ? "?" : ""}${new URLSearchParams(kept)}`;
    },
  };
}

function headerOf(view) {
  const { application } = view;
  const tab = ([name, [title]]) => html("a",
    { href: view.address(`/${name}`), ...(name === view.tab && { "aria-current": "page" }) }, title);
  return html("header", {},
    html("a", { href: "#/", class: "brand" }, "Iskra"),
    application && [
      html("nav", {}, [...TABS].map(tab)),
      html("span", { class: "application", title: application.id },
        html("b", {}, cut(application.name, 60)), ` on ${application.master} `, badge(application.state)),
    ]);
}

// Sets `view.successor` to the address that should be shown instead, if there is one.
async function contentOf(view) {
  if (view.name) {
    view.application = await view.get("").catch((error) => error instanceof Missing ? null : Promise.reject(error));
  }
  if (view.application) {
    const [, ofAll, ofOne] = TABS.get(view.tab);
    return (ofOne && Number.isInteger(view.id) ? ofOne : ofAll)(view);
  }
  const list = await ask(view, "");
  if (list.length === 1 && !view.isUnreachable && (!view.name || list[0].state === "running")) {
    view.successor = `#/${encodeURIComponent(list[0].id)}/${view.tab}`;
  }
  return [view.name !== "" && errorBox(`There is no application ${view.name} here.`), applicationsPage(view, list)];
}

function explain(error) {
  if (error instanceof Unreachable) return note("This page was not loaded while the server still answered.");
  return errorBox(error.message);
}

const header = html("header");
const liveness = html("p", { class: "liveness", role: "status" });
const main = html("main", { tabindex: -1 });
document.body.replaceChildren(header, liveness, main);

let timer;
// Counts the calls of render(), so that a slow answer cannot overwrite the page of a later call.
let turn = 0;
let move = null; // The user's move to another address, until its page has been shown.
let shownPlace;
let replaced = ""; // The application whose place the one that is shown has taken.
let lastAnswer;

function say(kind, text) {
  liveness.className = `liveness ${kind}`;
  if (liveness.textContent !== text) liveness.textContent = text;
}

// Says how current the page is, and returns the time after which to draw it again, if ever.
function sayHowCurrent(view, isHeld) {
  const state = view.application?.state;
  if (REPORT) return say("stored", "Not live: this is a saved report.");
  if (view.isUnreachable) {
    say("gone", `Not live: the server no longer answers${lastAnswer ? `, since ${lastAnswer}` : ""}. ` +
      "A UI ends with its program. This page will find the next one here.");
    return LIVE_MS;
  }
  lastAnswer = new Date().toLocaleTimeString();
  if (isHeld) {
    say("paused", view.successor ? "Not live: a new application runs here. Clear the selection to see it."
      : "Paused while text is selected.");
  } else if (state === "running") {
    say("live", "Live: updated every second.");
  } else if (state === "complete" || state === "failed") {
    return say("stored", "Not live: this is the event log of an application that has ended.");
  } else {
    say("stored", `Not live: the event ${state ? "log is" : "logs are"} read again every 10 seconds.`);
    return STORED_MS;
  }
  return LIVE_MS;
}

// Nothing is known to run any more.
function markAsPast() {
  for (const each of document.querySelectorAll(".badge:is(.running, .pending, .active, .leaving), .running > .state")) {
    each.classList.remove("running", "pending", "active", "leaving");
    if (!each.textContent.startsWith("was ")) each.textContent = `was ${each.textContent}`;
  }
}

function show(view, content) {
  const place = location.hash.split("?")[0];
  const isSamePage = place === shownPlace;
  shownPlace = place;
  const [title] = TABS.get(view.tab);
  const page = Number.isInteger(view.id) ? `${title.slice(0, -1)} ${view.id}` : title;
  document.title = view.application ? `${page} · ${view.application.name} · Iskra` : "Iskra";
  const fresh = html("main", {},
    replaced !== "" && html("p", { class: "notice" },
      `The application ${replaced} has ended. This is ${view.name}, which now runs at the same address. ` +
      "Set iskra.eventLog.dir to see an application afterwards, with iskra history."),
    content);
  redraw(header, headerOf(view).childNodes, false);
  if (!isSamePage) main.replaceChildren();
  redraw(main, fresh.childNodes, move !== null);
  if (move) settle(main, { isSamePage, ...move });
  move = null;
}

async function render() {
  clearTimeout(timer);
  const own = ++turn;
  if (!move && document.hidden) return;
  const view = viewOf(location.hash);
  timer = setTimeout(say, OVERDUE_MS, "paused", "Not live: waiting for the server's answer.");
  const content = await contentOf(view).catch(explain);
  if (own !== turn) return;
  clearTimeout(timer);
  // Drawing would change a text that is about to be copied, or move a link that is being clicked.
  const isHeld = !move && !getSelection().isCollapsed;
  const mayDraw = move || !(isHeld || view.isUnreachable || document.querySelector("a:active"));
  if (mayDraw && view.successor) {
    replaced = view.name;
    move = {};
    history.replaceState(history.state, "", view.successor);
    return render();
  }
  if (mayDraw) show(view, content);
  if (view.isUnreachable) markAsPast();
  const wait = sayHowCurrent(view, isHeld);
  if (wait) timer = setTimeout(render, wait);
}

function navigate() {
  move = { position: enterEntry() };
  replaced = "";
  render();
}

addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", render);
navigate();
