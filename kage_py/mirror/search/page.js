// The search box and its list of results.

const AT_A_TIME = 10;
// Kiwix adds a toolbar, with a box and buttons of its own.
const [box, status, list, more] = ["input", "[role=status]", "ol", "button"].map((name) => document.querySelector(`main ${name}`));
let latest; // a promise of the results for what was typed last

function element(tag, ...children) {
  const made = Object.assign(document.createElement(tag), { dir: "auto" });
  made.append(...children);
  return made;
}

function result(page, query) {
  const { fragment, section, snippet } = kage.bestPlace(page, query);
  const link = element("a", ...kage.marked(kage.findMatches(page.title, query)));
  link.setAttribute("href", kage.pageUrl(page.file) + fragment);
  const where = element("small", element("bdi", page.file), ...(section ? [" › ", element("bdi", section)] : []));
  const item = element("li", link, where, element("p", ...snippet));
  item.removeAttribute("dir");
  return item;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function outcome(total, { pages, query }) {
  if (!box.value.trim()) return `Type to search ${counted(kage.index.total, "page")}.`;
  if (total === 0) return "No results";
  const corrections = [...query.corrections.values()].map((word) => `“${word}”`).join(" and ");
  const number = total === null ? `At least ${counted(pages.length, "result")}` : counted(total, "result");
  return corrections ? `${number} for ${corrections}, the nearest to what you typed` : number;
}

// Shows the results from `first` up to `last`, unless another query was typed meanwhile.
async function show(first, last = first + AT_A_TIME) {
  const own = latest;
  list.setAttribute("aria-busy", "true");
  try {
    const results = await own;
    if (own !== latest) return;
    if (results.phrases.length) status.textContent = "Searching…";
    const total = await results.fill(last, () => own === latest);
    if (own !== latest) return;
    const found = results.pages.slice(first, last).map((page) => result(page, results.query));
    list.replaceChildren(...[...list.children].slice(0, first), ...found);
    more.hidden = list.children.length === total;
    status.textContent = outcome(total, results);
  } catch (error) {
    if (own !== latest) return;
    list.replaceChildren();
    more.hidden = true;
    status.textContent = error.message;
  }
  list.setAttribute("aria-busy", "false");
}

function search(count) {
  latest = kage.interpret(box.value).then((query) => new kage.Results(query));
  return show(0, count);
}

// The address holds the query and the history holds the reader's `place` in the results, so that Back finds both.
function remember(place) {
  history.replaceState(place, "", kage.searchUrl(box.value));
}

async function start() {
  const place = history.state;
  history.scrollRestoration = "manual"; // the browser would try before the results are there
  // A search box of the site names its field in the fragment.
  const field = new URLSearchParams(`field=${location.hash.slice(1)}`).get("field");
  const parameters = new URLSearchParams(location.search);
  box.value = parameters.get(field) ?? parameters.get("q") ?? "";
  if (!place) box.focus();
  await search(place?.shown);
  if (!place) return;
  list.children[place.chosen]?.firstChild.focus({ preventScroll: true });
  scrollTo(0, place.scroll);
}

box.addEventListener("input", () => {
  search();
  remember(null);
});
list.addEventListener("click", ({ target }) => {
  const items = [...list.children];
  if (!target.closest("a")) return;
  remember({ shown: Math.max(items.length, AT_A_TIME), chosen: items.indexOf(target.closest("li")), scroll: scrollY });
});
more.addEventListener("click", async () => {
  if (list.getAttribute("aria-busy") === "true") return;
  const first = list.children.length;
  await show(first);
  list.children[first]?.firstChild.focus();
});
start();
