// What a browser does by itself on a site of many documents: a link leads to the top of its page,
// going back or reloading returns to the old position, and a form changes the address.

history.scrollRestoration = "manual";

const positions = new Map(); // How far each entry of the browser's history was scrolled.
let entry;

// Notes that the browser has moved to another entry of its history. Returns the position at which
// that entry was left, or undefined if it is new.
function enterEntry() {
  positions.set(entry, scrollY);
  if (!history.state) history.replaceState({ entry: Math.random() }, "");
  ({ entry } = history.state);
  return positions.get(entry) ?? history.state.position;
}

// A reload forgets `positions`, and keeps the entry's state.
addEventListener("scrollend", () => {
  if (history.state?.entry === entry) history.replaceState({ entry, position: scrollY }, "");
});

// Sets the focus and the scroll position after a move. One that only sorts, filters or turns the
// pages of a table leaves both alone, unless the table's first rows would be out of sight.
function settle(main, { isSamePage, position }) {
  const paged = main.querySelector(".paged")?.closest("section");
  if (!isSamePage) main.focus({ preventScroll: true });
  if (position !== undefined || !isSamePage) return scrollTo(0, position ?? 0);
  if (!paged) return;
  const isAbove = paged.querySelector(".paged").getBoundingClientRect().bottom < 0;
  if (isAbove) paged.scrollIntoView();
  if (isAbove || document.activeElement === document.body) {
    paged.querySelector("h2").focus({ preventScroll: true });
  }
}

// Every form sets parameters of the address, and a changed filter starts at the first page.
addEventListener("submit", (event) => {
  event.preventDefault();
  const { page = 1, ...fields } = Object.fromEntries(new FormData(event.target));
  location.hash = viewOf(location.hash).with({ ...fields, offset: (page - 1) * PAGE_ROWS });
});
addEventListener("change", ({ target }) => target.matches("select") && target.form.requestSubmit());
