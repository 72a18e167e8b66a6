// Shows the page that the address names, #/APPLICATION/TAB[/ID][?order=...&offset=...], and keeps
// it current while the application runs.

// In a saved report, the API's answers by path. It is null if the page has a server to ask.
const REPORT = JSON.parse(document.getElementById("report").textContent);
const TABS = new Map([
  ["jobs", ["Jobs", jobsPage, jobPage]],
  ["stages", ["Stages", stagesPage, stagePage]],
  ["executors", ["Executors", executorsPage]],
  ["cache", ["Cache", cachePage]],
  ["failures", ["Failures", failuresPage]],
  ["settings", ["Settings", settingsPage]],
]);
const REFRESH_MS = { running: 1000, unfinished: 10000 };

class Unreachable extends Error {}

async function ask(path, parameters = {}) {
  const url = `api/v1/applications${path}?${new URLSearchParams(parameters)}`;
  const answer = await fetch(url).catch(() => Promise.reject(new Unreachable()));
  const body = await answer.json();
  if (!answer.ok) throw new Error(body.error);
  return body;
}

async function fromReport(path) {
  if (!Object.hasOwn(REPORT, path)) throw new Error("there is no such thing in this report");
  return REPORT[path];
}

function viewOf(hash) {
  const [place, query] = hash.split("?");
  const [, application = "", tab = "jobs", id] = place.split("/");
  const parameters = new URLSearchParams(query);
  return {
    // The application's id, percent-encoded as it is in an address.
    name: application || (REPORT ? "report" : ""),
    tab: TABS.has(tab) ? tab : "jobs",
    id: id && Number(id),
    isReport: REPORT !== null,
    order: parameters.get("order") ?? "duration",
    offset: Math.max(Math.trunc(parameters.get("offset")) || 0, 0),
    get(path, asked) { return REPORT ? fromReport(path) : ask(`/${this.name}${path}`, asked); },
    address(path) { return `#/${this.name}${path}`; },
    with: (changes) =>
      `${place || "#"}?${new URLSearchParams({ ...Object.fromEntries(parameters), ...changes })}`,
  };
}

function header(view) {
  const { application } = view;
  const tab = ([name, [title]]) =>
    html("a", { href: view.address(`/${name}`), class: name === view.tab ? "current" : "" }, title);
  return html("header", {},
    html("a", { href: "#", class: "brand" }, "Iskra"),
    application && [
      html("nav", {}, [...TABS].map(tab)),
      html("span", { class: "application", title: application.id },
        html("b", {}, cut(application.name, 60)), ` on ${application.master} `, badge(application.state)),
    ]);
}

async function contentOf(view) {
  if (!view.name) {
    const list = await ask("");
    if (list.length !== 1) return applicationsPage(view, list);
    view.name = encodeURIComponent(list[0].id);
  }
  view.application = await view.get("");
  const [, ofAll, ofOne] = TABS.get(view.tab);
  return (ofOne && Number.isInteger(view.id) ? ofOne : ofAll)(view);
}

function show(view, content, isRefresh) {
  const scrollers = () => [...document.querySelectorAll(".scroll, pre")];
  const places = scrollers().map((each) => [each.scrollLeft, each.scrollTop]);
  const focused = document.activeElement?.getAttribute("href");
  document.title = view.application ? `${view.application.name} · Iskra` : "Iskra";
  document.body.replaceChildren(header(view), html("main", {}, content));
  if (!isRefresh) return;
  scrollers().forEach((each, at) => each.scrollTo(...(places[at] ?? [0, 0])));
  [...document.querySelectorAll("a[href]")].findLast((each) => each.getAttribute("href") === focused)
    ?.focus({ preventScroll: true });
}

function showSilence() {
  if (document.querySelector(".gone")) return;
  document.body.prepend(html("p", { class: "gone" },
    "The server no longer answers, so this page is out of date. A UI ends with its program; " +
    "set iskra.eventLog.dir to see a job afterwards with iskra history."));
}

let timer;
// Counts the calls of render(), so that a slow answer cannot overwrite the page of a later call.
let turn = 0;

// Redrawing would lose a click, or take a selection away before it is copied.
const isInUse = () => document.querySelector("a:active") || !getSelection().isCollapsed;

async function render(isRefresh) {
  clearTimeout(timer);
  const own = ++turn;
  const view = viewOf(location.hash);
  const again = (wait) => { timer = setTimeout(render, wait, true); };
  if (isRefresh && document.hidden) return again(REFRESH_MS.running);
  const content = await contentOf(view).catch((error) =>
    error instanceof Unreachable ? error : errorBox(error.message));
  if (own !== turn) return;
  if (content instanceof Unreachable) {
    showSilence();
    return again(REFRESH_MS.unfinished);
  }
  if (isRefresh && isInUse()) return again(REFRESH_MS.running);
  show(view, content, isRefresh);
  const wait = REFRESH_MS[view.application?.state ?? "unfinished"];
  if (wait && !REPORT) again(wait);
}

addEventListener("hashchange", () => render(false));
render(false);
