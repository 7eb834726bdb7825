// Which elements are controls, and of what kind. Markup says what a control is meant to be; only a press shows what it does.

const toggles = (...kinds) => kinds.map((kind) => `[data-toggle=${kind}],[data-bs-toggle=${kind}]`).join();
const TABS = `[role=tab],${toggles("tab", "pill", "list")}`;
const POPUPS = `[aria-haspopup]:not([aria-haspopup=false]),[role=combobox],${toggles("dropdown", "offcanvas")}`;
const DISCLOSURES = `${toggles("collapse")},[aria-expanded],details > summary`;
const DECLARED = `${TABS},${POPUPS},${DISCLOSURES}`; // these say whether they are open
const BUTTONS = "button,input[type=button],[role=button],[role=link],[role=switch],[role=radio],[data-toggle],[data-bs-toggle],a[href]";
const TICKS = "input[type=checkbox],input[type=radio]";
const OFF_LIMITS = ":disabled,[aria-disabled=true],textarea,[contenteditable],[popovertarget],[commandfor],[aria-sort],thead *,video,audio";
const HANDLES = "button,summary,[role=button],[part~=expand-button],a";
const HOVER_HANDLERS = ["onMouseEnter", "onMouseOver", "onPointerEnter"];
const MENUS = "nav,header,[role=navigation],[role=menubar]";
const TEXT_FIELDS = "textarea,[contenteditable=true],input:read-write";
const TOOL_BUTTONS = 10;
const NO_CONTROLS_INSIDE = new Set(["svg", "math", "code", "select", "iframe", "head"]);

const FORWARD = /(?<![a-z])(?:next|weiter|suivante?|siguiente|successiv[ao]|próxim[ao]|volgende|older)(?![a-z])|nächste|далее|次へ|下一|다음|^[>›❯→▶»]$/i;
const BACK = /(?<![a-z])(?:prev(?:ious)?|zurück|précédente?|anterior|precedente|vorige|newer)(?![a-z])|vorherige|назад|前へ|上一|이전|^[<‹❮←◀«]$/i;
const ENDS = /\b(?:first|last)\b/i;
const LOADS_MORE = /^(?:load|show|see|view) more\b|^more (?:posts|results|items|articles)|^mehr laden/i;
const PAGER = /(?<![a-z])pag(?:ination|inator|inate|er|ing)(?![a-z])/i;
const PAGING_WORDS = /\b(?:go|to|the|of|first|last|page|posts?|entries|results|articles|items|seite|p[aá]gina)\b|страница|ページ|[页頁]/gi;
const COPY = /cop[iy]|kopi|clipboard|копир|コピー|复制|複製|복사/i;
const CAROUSEL = /slide|carousel|swiper|gallery/i;

const { listeners, appearance, model } = kage;
const { CLICKS, HOVERS } = listeners;
const matches = Function.prototype.call.bind(Element.prototype.matches);
const childrenOf = kage.getter(Element, "children");
const namesOf = (element) => ["class", "id", "aria-label", "rel"].map((name) => element.getAttribute(name) ?? "").join(" ").replace(/([a-z])([A-Z])/g, "$1 $2");
const labelOf = (element) => (element.textContent.trim() || element.ariaLabel || element.title || element.querySelector("img")?.src || "").replace(/\s+/g, " ").slice(0, 120);

const submits = (element) => Boolean(element.form) && ["submit", "reset", "image"].includes(element.type);
const targetOf = (name) => document.getElementById(name) ?? document.getElementsByName(name)[0];
// A link to something hidden is how many scripts mark a tab or a dialog.
const findsPlace = (element) => matches(element, "a[href^='#']") && Boolean(targetOf(element.getAttribute("href").slice(1))?.checkVisibility());
const leadsAway = (element) => matches(element, "a[href]") && !/^\s*(#(?![/!].)|javascript:|$)/i.test(element.getAttribute("href"));
const isLink = (element) => (leadsAway(element) || findsPlace(element)) && !matches(element, `[role=button],[data-toggle],[data-bs-toggle],[href^="#"]:is(${DECLARED})`);
const mayPress = (element) => !matches(element, OFF_LIMITS) && !kage.ancestry(element).some((each) => submits(each) || isLink(each));

// A plain <details> needs no script, unless a script fills or uncovers what is in it. Nor does a field or its label.
function worksByItself(element) {
  if (matches(element, "input:not([readonly],[type=button]),select") || element.control) return true;
  if (element.localName !== "summary" || element.ariaExpanded) return false;
  const details = element.parentElement;
  const isEmpty = details.textContent.trim() === element.textContent.trim() && details.childElementCount < 3;
  return !isEmpty && !details.matches("[data-collapsed]") && !details.querySelector(":scope > :is([hidden],[style*=none])");
}

const isTab = (element) => matches(element, TABS) && !(element.ariaExpanded && !element.ariaSelected && !matches(element, toggles("tab", "pill")));

// Some frameworks listen at the root, and keep each element's handlers in a property of it.
const hasHandler = (element, ...names) => Object.values(element).some((value) => names.some((name) => typeof value?.[name] === "function"));
const reactsToChange = (element) => listeners.has(element, "change", "input", "click") || hasHandler(element, "onChange") || element.role === "switch";
const holdsHiddenLinks = (element) => [...childrenOf(element)].some((child) => !kage.isShown(child) && child.querySelector("a[href]"));

// A link has hover handlers to prefetch its page, so it counts only if a menu follows it.
function mayOpenOnHover(element, around) {
  if (!around.isInMenu || element.localName === "a") {
    const menu = element.localName === "a" ? element.parentElement : element;
    return listeners.has(element, ...HOVERS) && holdsHiddenLinks(menu);
  }
  const hasOwn = listeners.has(element, ...HOVERS) || hasHandler(element, ...HOVER_HANDLERS);
  return hasOwn || (around.hearsHover && element.localName === "li" && holdsHiddenLinks(element));
}

const points = (element) => getComputedStyle(element).cursor === "pointer";

// An element that is no button is one if it has a listener, or shows a pointing hand below an element that has one.
function kindOf(element, around) {
  if (matches(element, TICKS)) return around.hearsChange || reactsToChange(element) ? "plain" : undefined;
  if (element.localName === "select") return around.hearsChange || reactsToChange(element) ? "select" : undefined;
  if (matches(element, DECLARED)) return worksByItself(element) ? undefined : "declared";
  if (around.isInControl || matches(element, "html,body,label,input,summary,form")) return undefined;
  const hasOwn = listeners.has(element, ...CLICKS);
  if (matches(element, BUTTONS)) return "plain";
  if ((!hasOwn && !around.hearsClicks) || element.closest("label")) return undefined;
  if (points(element) && !points(kage.parentOf(element))) return "plain";
  return hasOwn && !element.querySelector(`${BUTTONS},${DECLARED},input`) ? "plain" : undefined;
}

const PLAIN_LINK = "a[href]:not([href^='#'],[href=''],[href^=' '],[href^='javascript:' i])";
const MARKED = `${TICKS},select,${DECLARED},:is(${BUTTONS}):not(a:not([role],[data-toggle],[data-bs-toggle])),a[href]:not(${PLAIN_LINK})`;
const HANDLED = [...CLICKS, ...HOVERS].map((type) => `[on${type}]`).join();
const MAY_BE_MARKED = new Set(["a", "button", "input", "select", "summary"]);
const MARKS = /^(?:role$|aria-|data-(?:bs-)?toggle$|on)/;
const TEXT = new Set(["a", "code", "pre", "svg"]); // what is inside these is a control only if its markup says so
const firstChildOf = kage.getter(Element, "firstElementChild");
const nextSiblingOf = kage.getter(Element, "nextElementSibling");
const attributesOf = Function.prototype.call.bind(Element.prototype.getAttributeNames);

function isMarked(element, name) {
  if (!MAY_BE_MARKED.has(name) && !attributesOf(element).some((each) => MARKS.test(each))) return false;
  return matches(element, HANDLED) || (matches(element, MARKED) && !isLink(element));
}

// Most elements of a long page are text and links. This finds the few that are worth a closer look, with their ancestors.
function candidatesIn(root) {
  const lines = new Set([root]);
  const add = (element) => {
    for (let each = element; each && !lines.has(each); each = kage.parentOf(each)) lines.add(each);
  };
  const unmarked = [];
  const visit = (parent, isInText, isInMenu) => {
    for (let element = parent instanceof ShadowRoot ? parent.firstElementChild : firstChildOf(parent); element; element = nextSiblingOf(element)) {
      const name = element.localName;
      const isPlain = !isInText && name !== "a";
      if (isMarked(element, name)) add(element);
      else if (isPlain && isInMenu && ((name === "li" && element.childElementCount > 1) || hasHandler(element, ...HOVER_HANDLERS))) add(element);
      else if (isPlain || (name === "a" && !element.hasAttribute("href"))) unmarked.push(element);
      if (firstChildOf(element)) visit(element, isInText || TEXT.has(name), isInMenu || menus.has(element));
    }
  };
  const trees = kage.treesIn(root);
  const menus = new Set(trees.flatMap((tree) => [...tree.querySelectorAll(MENUS)]));
  for (const tree of trees) visit(tree, tree === root && Boolean(root.closest([...TEXT].join())), tree === root && Boolean(root.closest(MENUS)));
  listeners.targetsOf(...CLICKS, ...HOVERS).filter((each) => each instanceof Element).forEach(add);
  const isDelegated = [window, document, ...lines, ...kage.ancestry(root)].some((each) => listeners.has(each, ...CLICKS));
  if (isDelegated) unmarked.filter(points).forEach(add);
  return lines;
}

function collect(element, around, found) {
  if (!element.checkVisibility() && !matches(element, TICKS) && getComputedStyle(element).display !== "contents") return;
  if (mayOpenOnHover(element, around)) found.push({ element, kind: "hover" });
  if (isLink(element)) return;
  const kind = kindOf(element, around);
  if (kind) found.push({ element, kind });
  if (NO_CONTROLS_INSIDE.has(element.localName)) return;
  const children = [...childrenOf(element), ...(kage.shadowOf(element)?.children ?? [])].filter((child) => around.candidates.has(child));
  if (!children.length) return;
  const inside = {
    candidates: around.candidates,
    isInControl: around.isInControl || matches(element, "button,summary,a,[role=button],[role=tab]"),
    isInMenu: around.isInMenu || matches(element, MENUS),
    ...hearing(element, around),
  };
  for (const child of children) collect(child, inside, found);
}

const hearing = (target, around) => ({
  hearsClicks: around.hearsClicks || listeners.has(target, ...CLICKS),
  hearsHover: around.hearsHover || listeners.has(target, ...HOVERS),
  hearsChange: around.hearsChange || listeners.has(target, "change"),
});

// 1 for a "next" button, -1 for a "previous" one, else 0.
function directionOf(element) {
  const label = labelOf(element);
  const says = (words) => (label.length < 30 && words.test(label)) || words.test(namesOf(element));
  return says(ENDS) ? 0 : says(FORWARD) ? 1 : says(BACK) ? -1 : 0;
}

const wordsOf = (label) => (/^(?:https?|data):/.test(label) ? "" : label);
const onlyPages = (label) => !/\p{L}/u.test(wordsOf(label).replace(FORWARD, "").replace(BACK, "").replace(PAGING_WORDS, ""));

// A pager may make the page read, so its label must say nothing else: "Archive older" is none. Nor is a row of stars.
function isPager(element, label, direction) {
  const near = kage.ancestry(element).slice(0, 4);
  const isNamed = (words) => near.some((each) => words.test(namesOf(each)));
  if (LOADS_MORE.test(label) || matches(element, "[rel~=next]")) return true;
  if (isNamed(CAROUSEL) || !onlyPages(label)) return false;
  if (direction || (wordsOf(label) && isNamed(PAGER))) return true;
  const row = near[1].childElementCount > 1 ? near[1] : near[2];
  const isTelling = (each) => (directionOf(each) && onlyPages(labelOf(each))) || each.ariaCurrent === "page";
  return /^\d+$/.test(label) && [...(row?.querySelectorAll("button,a,[role=button]") ?? [])].some(isTelling);
}

// Dots and page numbers have next to no label, and stand in a row.
function isInRow(element) {
  const item = element.parentElement?.childElementCount === 1 ? element.parentElement : element;
  const isBare = (each) => /^[^\p{L}]*$/u.test(each.textContent);
  return isBare(element) && [item.previousElementSibling, item.nextElementSibling].some((each) => each?.localName === item.localName && isBare(each));
}

// All is read now, since a press may change the element or take it away. `line` has the entries of it and its ancestors.
function describe(element, kind) {
  const [label, direction, line] = [labelOf(element), directionOf(element), kage.ancestry(element).map(model.of)];
  return { element, entry: line[0], line, kind, label, direction, isPager: isPager(element, label, direction), isInRow: isInRow(element) };
}

// The page is often searched twice in one state: for a widget's own controls, and for those that it has revealed.
const usableIn = kage.forMoment((root) => {
  const found = [];
  const above = [window, document, ...kage.ancestry(root)].reduce((around, each) => hearing(each, around), {});
  collect(root, { ...above, isInMenu: Boolean(root.closest(MENUS)), candidates: candidatesIn(root) }, found);
  const isInReach = appearance.reach();
  const isUsable = (element) => isInReach(element) && getComputedStyle(element).pointerEvents !== "none";
  return found.filter(({ element, kind }) => (kind === "hover" || mayPress(element)) && [element, ...(element.labels ?? [])].some(isUsable));
});

kage.controls = {
  isTab,
  describe,
  saysCopy: (text) => COPY.test(text),

  // The controls that a reader can now use, in and below `root`. A kind is "declared", "plain", "hover" or "select".
  find: (root = document.documentElement) => usableIn(root).map(({ element, kind }) => describe(element, kind)),

  hasHidden: () => [...document.querySelectorAll(`${DECLARED},${TICKS},button,[role=button],[onclick]`), ...listeners.targetsOf("click")].some((each) => each.isConnected && each.checkVisibility?.() === false),

  // Only a tab, a disclosure or a pager may make the page read from the site.
  mayRead: ({ element, isPager }) => isPager || isTab(element) || matches(element, DISCLOSURES),

  isOpen(element) {
    if (isTab(element)) return element.ariaSelected ? element.ariaSelected === "true" : element.matches(".active,li.active > *");
    return element.ariaExpanded ? element.ariaExpanded === "true" : element.matches("details[open] > summary");
  },

  // A dialog with many fields and buttons is a tool, such as an API client. A menu has a field or two, and a form few buttons.
  showsTool() {
    if (document.getElementsByTagName("button").length <= TOOL_BUTTONS) return false; // quick, unlike the search below
    const count = (dialog, selector) => [...dialog.querySelectorAll(selector)].filter(kage.isVisible).length;
    return [...document.querySelectorAll("dialog,[role=dialog]")].some((dialog) => count(dialog, TEXT_FIELDS) > 3 && count(dialog, "button") > TOOL_BUTTONS);
  },

  isPopup: (element) => element.matches(POPUPS),

  // Where to click, best first. The state often sits on a wrapper, and the handler on a button inside it.
  handles(element) {
    const inner = element.matches(HANDLES) ? undefined : kage.treesIn(element).reverse().map((tree) => tree.querySelector(HANDLES));
    const own = inner?.filter((handle) => handle && kage.isVisible(handle) && mayPress(handle) && kage.ancestry(handle).find((each) => each.matches(DECLARED)) === element);
    return !own?.length ? [element] : isTab(element) ? [element, own[0]] : [own[0], element];
  },

  // Controls that are built alike and stand side by side, as those of one accordion do.
  areSiblings(one, other) {
    const meeting = one.line.findIndex((entry) => entry && other.line.includes(entry));
    return meeting <= 7 && one.line[meeting] === other.line[meeting] && one.element.localName === other.element.localName;
  },

  // Returns a function that finds the new control, if any, which then stands where `element` does now.
  placeOf(element) {
    const root = element.getRootNode();
    const earlier = [...root.querySelectorAll(DECLARED)];
    return () => {
      const other = root.querySelectorAll(DECLARED)[earlier.indexOf(element)];
      return earlier.includes(other) ? undefined : other;
    };
  },

  tabList: (element) => kage.ancestry(element).find((each) => each.matches("[role=tablist],ul,nav")) ?? kage.parentOf(element),

  floating: () => kage.select("[role=menu],[role=listbox],[role=dialog],.dropdown-menu,.offcanvas").filter(kage.isVisible),

  // Names the controls that will not be recorded: all with --no-interact, and else those of the site's own frames.
  warnOfUnrecorded(roots) {
    const isTop = window === top;
    if (kage.options.interact ? isTop || !frameElement : !isTop) return;
    const isClosed = (element) => kage.isVisible(element) && !worksByItself(element) && mayPress(element) && !this.isOpen(element);
    const closed = roots.flatMap((root) => [...root.querySelectorAll(DECLARED)]).find((each) => isClosed(each) && !kage.ancestry(each).some(kage.isDropped));
    if (closed && isTop) kage.warnSteadily("has tabs, accordions or menus, which --no-interact leaves closed");
    else if (closed) kage.recording.warnOfSite(labelOf(closed));
  },

  // A table's sort orders would multiply the states of its pager, so its headers are not pressed.
  warnOfSorting() {
    const sorts = (cell) => cell.ariaSort || listeners.has(cell, "click") || cell.querySelector("button");
    const header = [...document.querySelectorAll("thead th,[aria-sort]")].find((cell) => sorts(cell) && kage.isVisible(cell) && !cell.querySelector("a[href]"));
    if (header) kage.recording.warnOfSite(`sorting by ${labelOf(header)}`);
  },
};
