// A long list may keep only the rows near the viewport in the DOM. They are gathered as they pass.

const FEWEST_ROWS = 3;
const LEVELS = 6; // how far below its list a changed node may be
const LEAST_ROOM = 200; // pixels

const childrenOf = kage.getter(Element, "children");
const hasContent = (element) => element.textContent.trim() !== "" || element.matches("img,svg,canvas") || element.querySelector("img,svg,canvas") !== null;

// An empty line of a listing is a row. A spacer is not.
function rowsOf(list) {
  const children = [...childrenOf(list)].filter(kage.isVisible);
  const shape = (row) => `${row.localName} ${row.offsetHeight}`;
  const shapes = new Set(children.filter(hasContent).map(shape));
  return children.filter((row) => shapes.has(shape(row)));
}

function identity(row) {
  const index = ["aria-rowindex", "aria-posinset", "data-index"].map((name) => row.getAttribute(name) ?? "").join();
  return `${index} ${row.textContent.trim() || (row.src ?? row.querySelector("img")?.src)}`;
}

// Whether an inline height or padding keeps room for rows that are not drawn.
function keepsRoom(element) {
  const { height, minHeight, paddingTop, paddingBottom } = element.style ?? {};
  if (![height, minHeight, paddingTop, paddingBottom].some((size) => size?.endsWith("px") && parseFloat(size) > LEAST_ROOM)) return false;
  const scroller = kage.scrollerOf(element);
  const isPage = scroller === document.scrollingElement;
  // A page has authors' spacers too. The browser's own spelling shows that a script set this one.
  if (!kage.listensToScroll(scroller) || (isPage && element.getAttribute("style") !== element.style.cssText)) return false;
  if (scroller.scrollHeight < scroller.clientHeight + LEAST_ROOM || !hasContent(scroller)) return false;
  const drawn = kage.contentIn(element).map((each) => each.getBoundingClientRect());
  const filled = drawn.length && drawn.reduce((most, { bottom }) => Math.max(most, bottom), -Infinity) - drawn.reduce((least, { top }) => Math.min(least, top), Infinity);
  return element.offsetHeight - filled > (isPage ? innerHeight : LEAST_ROOM);
}

kage.roomForRows = () => (kage.listensToScroll() ? kage.select('[style*="height"],[style*="padding"]').filter(keepsRoom) : []);

const covers = (row, other) => Math.abs(row.top - other.top) < Math.max(row.height, 2) / 2 && Math.abs(row.left - other.left) < Math.max(row.width, 2) / 2;

// Where in `seen` to keep a row of the current `rows`, or -1 if what is there is better.
// A header that stays in its place on the screen is kept once.
function placeAmong(seen, row, rows) {
  const isNamesake = (other) => other.name === row.name;
  if (/sticky|fixed/.test(getComputedStyle(row.element).position)) return seen.some(isNamesake) ? -1 : seen.length;
  const liesOnAnother = rows.some((other) => other !== row && other.left === row.left && other.top < row.top + row.height - 2 && row.top < other.top + other.height - 2);
  const header = seen.findIndex((other) => isNamesake(other) && other.onScreen === row.onScreen && (other.isHeader || liesOnAnother));
  if ((row.isHeader = header >= 0)) return header;
  const at = seen.findLastIndex((other) => !other.isHeader && other.round < row.round && covers(row, other) && (isNamesake(other) || !liesOnAnother));
  // A row is at its best in view, where its pictures have loaded.
  return at < 0 ? seen.length : kage.isInView(row.element) ? at : -1;
}

kage.VirtualLists = class {
  rounds = 0;
  lists = new Map(); // an element whose children change, and the rows seen in it

  // `offset` is given for a box that only imitates scrolling, and says how far it has got.
  constructor(scroller, offset) {
    this.scroller = scroller;
    this.isImitated = Boolean(offset);
    this.offset = offset ?? (() => scroller.scrollTop);
    if (this.isImitated && scroller !== document.documentElement) for (const each of [scroller, ...scroller.querySelectorAll("*")]) this.add(each);
  }

  add(list) {
    if (list.childElementCount >= FEWEST_ROWS && list !== document.head && !this.lists.has(list)) this.lists.set(list, []);
  }

  notice(record) {
    if (record.type === "attributes" || !kage.ancestry(record.target).includes(this.scroller)) return;
    for (const element of kage.ancestry(record.target).slice(0, LEVELS)) {
      this.add(element);
      if (element === this.scroller) break;
    }
  }

  describe(row) {
    const { top, left, width, height } = row.getBoundingClientRect();
    const origin = this.scroller === document.scrollingElement ? 0 : this.scroller.getBoundingClientRect().top;
    return { name: identity(row), onScreen: top, top: top - origin + this.offset(), left: left + this.scroller.scrollLeft, width, height };
  }

  // Such a box places each row for one scroll position only.
  placing(list, { element, top }) {
    if (!this.isImitated || getComputedStyle(element).position !== "absolute") return "";
    const first = this.lists.get(list)[0]?.top ?? top;
    return `top:${Math.round(top - first)}px;transform:none`;
  }

  sample() {
    const copy = kage.copier();
    const round = ++this.rounds;
    for (const [list, seen] of this.lists) {
      const rows = rowsOf(list).map((element) => ({ ...this.describe(element), element, round }));
      for (const row of rows.sort((a, b) => a.top - b.top)) {
        if (row.height > innerHeight * 2 || Math.abs(row.onScreen) > innerHeight * 5) continue; // a whole section, or a row parked for reuse
        const at = placeAmong(seen, row, rows);
        if (at >= 0) seen[at] = { ...row, markup: copy(row.element, this.placing(list, row)) };
      }
    }
  }

  // Returns the lists that had lost rows.
  finish() {
    const gathered = [];
    const isFixed = (list) => kage.ancestry(list).some((each) => !each.contains(this.scroller) && getComputedStyle(each).position === "fixed");
    for (const [list, seen] of [...this.lists].sort(([a], [b]) => a.textContent.length - b.textContent.length)) {
      if (!list.isConnected || gathered.some((inner) => list.contains(inner))) continue;
      const present = rowsOf(list).map((element) => ({ ...this.describe(element), element }));
      const names = new Set(present.map((row) => row.name));
      const gone = seen.filter((row) => !names.has(row.name) && (this.isImitated || !present.some((other) => covers(row, other))));
      if (gone.length < FEWEST_ROWS || isFixed(list)) continue;
      const copy = kage.copier();
      const tall = present.filter((row) => row.height > innerHeight * 2).map((row) => ({ ...row, markup: copy(row.element) }));
      this.gather(list, [...seen, ...tall], present.every(({ element }) => getComputedStyle(element).position !== "absolute"));
      gathered.push(list);
    }
    return gathered;
  }

  gather(list, rows, flows) {
    const ordered = rows.sort((a, b) => Math.round(a.top - b.top) || a.left - b.left);
    kage.override(list, "", ordered.map((row) => row.markup).join(""));
    if (!flows || list === this.scroller || !list.firstElementChild) return;
    // Rows in the flow now take the room that padding or spacers held for them.
    const room = ["padding-top", "padding-bottom", "margin-top", "margin-bottom"].filter((name) => list.style.getPropertyValue(name));
    kage.override(list, [...room.map((name) => `${name}:0`), "transform:none;height:auto"].join(";"));
    for (const spacer of [list.previousElementSibling, list.nextElementSibling]) {
      const isSpacer = spacer?.style.height && !hasContent(spacer) && getComputedStyle(list).position !== "absolute";
      if (isSpacer) kage.override(spacer, "display:none", "");
    }
  }
};
