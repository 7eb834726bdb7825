// Which elements are tabs, accordions and menus, and what state each is in.

const toggles = (...kinds) => kinds.map((kind) => `[data-toggle=${kind}],[data-bs-toggle=${kind}]`).join();
const TABS = `[role=tab],${toggles("tab", "pill", "list")}`;
const POPUPS = `[aria-haspopup]:not([aria-haspopup=false]),[role=combobox],${toggles("dropdown", "offcanvas")}`;
const CONTROLS = `${TABS},${POPUPS},${toggles("collapse")},[aria-expanded],details > summary`;
const OFF_LIMITS = ":disabled,[aria-disabled=true],input:not([readonly]),select,textarea,[contenteditable],[popovertarget],[commandfor]";
const MEANT_AS_BUTTON = "[role=button],[data-toggle],[data-bs-toggle]";
const HANDLES = "button,summary,[role=button],[part~=expand-button],a";

const submits = (element) => Boolean(element.form) && ["submit", "reset", "image"].includes(element.type);
const leadsAway = (element) => element.matches("a[href]") && !/^\s*(#(?![/!].)|javascript:|$)/i.test(element.getAttribute("href"));
const mayPress = (element) =>
  !element.matches(OFF_LIMITS) && !kage.ancestry(element).some((each) => submits(each) || (leadsAway(each) && !each.matches(MEANT_AS_BUTTON)));

// A plain <details> needs no script, unless a script fills or uncovers what is in it.
function worksByItself(element) {
  if (element.localName !== "summary" || element.ariaExpanded) return false;
  const details = element.parentElement;
  const isEmpty = details.textContent.trim() === element.textContent.trim() && details.childElementCount < 3;
  return !isEmpty && !details.matches("[data-collapsed]") && !details.querySelector(":scope > :is([hidden],[style*=none])");
}

const isTab = (element) => element.matches(TABS) && !(element.ariaExpanded && !element.ariaSelected && !element.matches(toggles("tab", "pill")));

kage.controls = {
  isTab,

  visible: (roots = kage.roots()) =>
    roots.flatMap((root) => [...root.querySelectorAll(CONTROLS)]).filter((element) => kage.isVisible(element) && !worksByItself(element) && mayPress(element)),

  isOpen(element) {
    if (isTab(element)) return element.ariaSelected ? element.ariaSelected === "true" : element.matches(".active,li.active > *");
    return element.ariaExpanded ? element.ariaExpanded === "true" : element.matches("details[open] > summary");
  },

  isPopup: (element) => element.matches(POPUPS),

  // Where to click, best first. The state often sits on a wrapper, and the handler on a button inside it.
  handles(element) {
    const inner = element.matches(HANDLES) ? undefined : kage.treesIn(element).reverse().map((tree) => tree.querySelector(HANDLES));
    const own = inner?.filter((handle) => handle && kage.isVisible(handle) && mayPress(handle) && kage.ancestry(handle).find((each) => each.matches(CONTROLS)) === element);
    return !own?.length ? [element] : isTab(element) ? [element, own[0]] : [own[0], element];
  },

  // Controls that are built alike and stand side by side, as those of one accordion do.
  areSiblings(one, other) {
    const [first, second] = [kage.ancestry(one), kage.ancestry(other)];
    const meeting = first.findIndex((each) => second.includes(each));
    return meeting <= 7 && first[meeting] === second[meeting] && one.localName === other.localName;
  },

  tabList: (element) => kage.ancestry(element).find((each) => each.matches("[role=tablist],ul,nav")) ?? kage.parentOf(element),

  floating: () => kage.select("[role=menu],[role=listbox],[role=dialog],.dropdown-menu,.offcanvas").filter(kage.isVisible),

  hint(roots) {
    const closed = this.visible(roots).some((element) => !this.isOpen(element));
    if (closed) kage.warnings.add("has tabs, accordions or menus; --interact makes them work in the copy");
  },
};
