// The search box and its list of results.

const AT_A_TIME = 10;
// Kiwix adds a toolbar, with a box and buttons of its own.
const [box, status, list, more] = ["input", "[role=status]", "ol", "button"].map((name) => document.querySelector(`main ${name}`));
let latest;

function element(tag, ...children) {
  const made = Object.assign(document.createElement(tag), { dir: "auto" });
  made.append(...children);
  return made;
}

function result({ file, title, text }, marks) {
  const link = element("a", ...kage.marked(title, marks, true));
  link.setAttribute("href", `../${file.split("/").map(encodeURIComponent).join("/")}`);
  const item = element("li", link, element("small", file), element("p", ...kage.marked(text, marks, false)));
  item.removeAttribute("dir");
  return item;
}

function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

// Shows the results from `first` on, unless another query was typed meanwhile.
async function show(search, first) {
  list.setAttribute("aria-busy", "true");
  try {
    if (search.phrases.length) status.textContent = "Searching…";
    const total = await search.fill(first + AT_A_TIME, () => search === latest);
    if (search !== latest) return;
    const found = search.pages.slice(first, first + AT_A_TIME).map((page) => result(page, search.query.marks));
    list.replaceChildren(...[...list.children].slice(0, first), ...found);
    more.hidden = list.children.length === total;
    const outcome = total === null ? `At least ${counted(search.pages.length, "result")}` : counted(total || "No", "result");
    status.textContent = box.value.trim() ? outcome : `Type to search ${counted(kage.index.total, "page")}.`;
  } catch (error) {
    if (search !== latest) return;
    list.replaceChildren();
    more.hidden = true;
    status.textContent = error.message;
  }
  list.setAttribute("aria-busy", "false");
}

function search() {
  latest = new kage.Results(kage.parse(box.value));
  return show(latest, 0);
}

box.addEventListener("input", () => {
  search();
  // So that Back returns to the results.
  history.replaceState(null, "", box.value ? `?${new URLSearchParams({ q: box.value })}` : location.pathname);
});
more.addEventListener("click", async () => {
  if (list.getAttribute("aria-busy") === "true") return;
  const first = list.children.length;
  await show(latest, first);
  list.children[first]?.firstChild.focus();
});
box.value = new URLSearchParams(location.search).get("q") ?? "";
search();
