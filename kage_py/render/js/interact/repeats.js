// Spares the waiting after a press that earlier pages have made too, such as that of a menu in the site's header.
// The press itself is made on every page, since nothing else shows what it does there. Two facts can be known of it:
//   - it makes no request, so the crawler need not be asked. It looks later, and loads the page again if there was one;
//   - with these very changes it is complete, so no frame need be drawn to see whether more follow.

const { memo, activity, rectOf } = kage;
const { observedForView, observedForSize } = kage.listeners;
const KNOWN = "1";
const LARGEST_CHANGE = 500; // elements; more would take longer to compare than to draw

const nameOf = (element) => `${element.localName}.${element.matches("html,body") ? "" : element.getAttribute("class")}`;
const markupOf = (node) => (node.matches?.("html,body") ? node.cloneNode().outerHTML : (node.outerHTML ?? node.innerHTML ?? node.data));
const isLarge = (node) => !node.matches?.("html,body") && node.querySelectorAll?.("*").length > LARGEST_CHANGE;
const isAnimating = () => kage.animations().some(({ playState }) => playState === "running");

// A frame would tell the page if these have moved, scrolled or come into view, and they differ from page to page.
function watchedLayout() {
  const loading = kage.roots().flatMap(kage.imagesIn).filter((image) => !image.complete);
  const watched = new Set([...observedForView, ...loading].filter((each) => each.isConnected));
  for (const each of watched) watched.add(kage.parentOf(each) ?? each); // any box around one may cut it off
  const boxes = [...watched, ...observedForSize].map(rectOf).map(({ x, y, width, height }) => [x, y, width, height]);
  const offsets = kage.listeners.targetsOf("scroll", "scrollend").map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  return String([scrollX, scrollY, boxes, offsets]);
}

kage.Repeat = class {
  constructor(gesture, element) {
    const name = Object.keys(kage.gestures).find((each) => kage.gestures[each] === gesture) ?? gesture;
    const label = element.matches("html,body") ? "" : element.textContent.slice(0, 100);
    this.key = memo.digest(String([name, innerWidth, kage.ancestry(element).map(nameOf), label, element.ariaLabel, element.ariaExpanded]));
    this.makesNoRequest = memo.get(this.key) === KNOWN;
  }

  noteStart() {
    this.layout = watchedLayout();
    this.requests = activity.intercepted;
    kage.changes.takeLatest();
  }

  // Call when the page has first gone idle, with nothing left that it is known to wait for.
  noteFirstChanges() {
    const changed = kage.changes.takeLatest();
    if (changed.some(isLarge) || isAnimating() || watchedLayout() !== this.layout) return;
    this.changes = activity.changes;
    this.keyWithChanges = memo.digest(this.key + changed.map(markupOf).join());
  }

  get isComplete() {
    return this.makesNoRequest && memo.get(this.keyWithChanges) === KNOWN;
  }

  noteEnd() {
    memo.note(this.key, activity.intercepted === this.requests ? KNOWN : "");
    if (this.keyWithChanges) memo.note(this.keyWithChanges, activity.changes === this.changes ? KNOWN : "");
  }
};
