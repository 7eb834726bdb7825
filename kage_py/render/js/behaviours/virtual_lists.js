// A long list may keep only the rows near the viewport in the DOM. They are gathered as they pass.

const FEWEST_ROWS = 3;
const LEVELS = 6; // how far below its list a changed node may be

const childrenOf = kage.getter(Element, "children");
const isRow = (element) => element.textContent.trim() !== "" || element.matches("img,svg,canvas") || element.querySelector("img,svg,canvas") !== null;

function identity(row) {
  const index = ["aria-rowindex", "aria-posinset", "data-index"].map((name) => row.getAttribute(name) ?? "").join();
  return `${index} ${row.textContent.trim() || (row.src ?? row.querySelector("img")?.src)}`;
}

kage.VirtualLists = class {
  lists = new Map(); // an element whose children change, and the rows seen in it

  constructor(scroller) {
    this.scroller = scroller;
  }

  notice(record) {
    if (record.type === "attributes") return;
    let element = record.target;
    for (let level = 0; element && level < LEVELS; level++, element = kage.parentOf(element)) {
      if (element.childElementCount >= FEWEST_ROWS && element !== document.head && !this.lists.has(element)) this.lists.set(element, new Map());
      if (element === this.scroller) break;
    }
  }

  place(row) {
    const box = row.getBoundingClientRect();
    const origin = this.scroller === document.scrollingElement ? 0 : this.scroller.getBoundingClientRect().top;
    return { top: Math.round(box.top - origin + this.scroller.scrollTop), left: Math.round(box.left), height: box.height };
  }

  sample() {
    let write;
    for (const [list, seen] of this.lists) {
      const rows = [...childrenOf(list)].filter((row) => kage.isInView(row) && isRow(row));
      const names = rows.map(identity);
      rows.forEach((row, at) => {
        const place = this.place(row);
        if (place.height > innerHeight * 2) return;
        // Rows that read the same are told apart by where they are.
        const earlier = seen.get(names[at]);
        const isAnother = earlier && (Math.abs(earlier.top - place.top) >= place.height || earlier.left !== place.left);
        seen.set(isAnother ? `${names[at]} ${place.top} ${place.left}` : names[at], { ...place, markup: (write ??= kage.writer())(row) });
      });
    }
  }

  finish() {
    const gathered = [];
    for (const [list, seen] of [...this.lists].sort(([a], [b]) => a.textContent.length - b.textContent.length)) {
      if (gathered.some((inner) => list.contains(inner))) continue;
      const present = [...childrenOf(list)].filter(isRow);
      if (!list.isConnected || !present.length) continue;
      const tops = present.map((row) => this.place(row).top);
      const [first, last] = [Math.min(...tops), Math.max(...tops)];
      const rows = [...seen.values()].sort((a, b) => a.top - b.top || a.left - b.left);
      const [above, below] = [rows.filter((row) => row.top < first), rows.filter((row) => row.top > last)];
      const names = new Set(present.map(identity));
      const gone = [...seen.keys()].filter((name) => !names.has(name)).length;
      if (Math.min(gone, above.length + below.length) < FEWEST_ROWS) continue;
      this.gather(list, above, present, below);
      gathered.push(list);
    }
  }

  gather(list, above, present, below) {
    const write = kage.writer();
    const ordered = present.toSorted((a, b) => this.place(a).top - this.place(b).top);
    const markup = [...above.map((row) => row.markup), ...ordered.map(write), ...below.map((row) => row.markup)].join("");
    const flows = getComputedStyle(present[0]).position !== "absolute";
    const isScroller = list === this.scroller;
    // Rows in the flow now take the room that padding or spacers held for them.
    kage.gathered.set(list, { markup, style: flows && !isScroller ? "padding-block:0;margin-block:0;transform:none;height:auto" : "" });
    if (!flows || isScroller) return;
    for (const spacer of [list.previousElementSibling, list.nextElementSibling]) {
      const isSpacer = spacer?.style.height && !isRow(spacer) && getComputedStyle(list).position !== "absolute";
      if (isSpacer) kage.gathered.set(spacer, { markup: "", style: "display:none" });
    }
  }
};
