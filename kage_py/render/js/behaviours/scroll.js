// Scrolls through the page and its scrollable boxes, so that it loads its lazy content.

const MOST_GROWTHS = 40; // a feed may never end
const FEW_GROWTHS = 10; // without --scroll: enough for a feed that ends soon
const MOST_BOXES = 12;
const STRIDE = 0.9; // of a box, so that no row falls between two steps
const HAS_MORE = "loads more as it is scrolled; --scroll goes on";
const DOWN = { offset: "scrollTop", size: "scrollHeight", port: "clientHeight", side: "top" };
const ACROSS = { offset: "scrollLeft", size: "scrollWidth", port: "clientWidth", side: "left" };

const PICTURE = "img,[data-src]";
const holdsPictures = (element) =>
  element.querySelector(PICTURE) ||
  [...element.querySelectorAll("slot")].some((slot) => slot.assignedElements().some((each) => each.matches(PICTURE) || holdsPictures(each)));

function axesOf(box) {
  if (box === document.scrollingElement || !kage.boxes.isLarge(box)) return [];
  // Sideways, only galleries load late; code blocks and wide tables do not.
  const isGallery = kage.boxes.overflowsSideways(box) && holdsPictures(box) && /auto|scroll/.test(getComputedStyle(box).overflowX);
  return [...(kage.boxes.scrolls(box) ? [DOWN] : []), ...(isGallery ? [ACROSS] : [])];
}

// With --scroll every box, if the page can react at all. Else only the boxes around what waits to be scrolled to.
function candidates() {
  if (!kage.options.scroll) return [...new Set(kage.heldBack().flatMap(kage.ancestry))];
  const reacts = kage.listensToScroll() || kage.observesScrolling() || kage.clock.hasTimers();
  return reacts || kage.heldBack().length ? kage.select("*") : [];
}

// A feed with nothing else to show is looked at only from its end on.
function findRoutes() {
  const feeds = kage.feeds();
  const elements = candidates();
  const area = ({ box }) => box.clientWidth * box.clientHeight;
  const inner = [...new Set([...elements, ...feeds])].flatMap((box) => axesOf(box).map((axis) => ({ box, axis, skipsToEnd: !elements.includes(box) })));
  const page = document.scrollingElement;
  const outer = page && (elements.length || feeds.includes(page)) ? [{ box: page, axis: DOWN, skipsToEnd: !elements.length }] : [];
  if (inner.length > MOST_BOXES) kage.warnings.add(`only its ${MOST_BOXES} largest boxes were scrolled`);
  return [...outer, ...inner.sort((a, b) => area(b) - area(a)).slice(0, MOST_BOXES)];
}

class Scroller {
  constructor(walk, box, axis) {
    Object.assign(this, { walk, box, axis, isPage: box === document.scrollingElement });
    this.stride = STRIDE * Math.min(box[axis.port], this.isPage || axis === DOWN ? innerHeight : innerWidth);
  }

  get offset() {
    return this.box[this.axis.offset];
  }

  get size() {
    return this.box[this.axis.size];
  }

  // Offsets are negative in a box that is filled from its end, such as a chat or a row of right-to-left text.
  get limits() {
    const range = this.size - this.box[this.axis.port];
    const { flexDirection, direction } = getComputedStyle(this.box);
    const isReversed = this.axis === DOWN ? flexDirection === "column-reverse" : (direction === "rtl") !== (flexDirection === "row-reverse");
    return isReversed && !this.isPage ? [-range, 0] : [0, range];
  }

  moveTo(offset) {
    return this.walk.step(() => this.box.scrollTo({ [this.axis.side]: offset, behavior: "instant" }));
  }

  hasGrownEnough(growths) {
    if (kage.options.scroll) return growths > MOST_GROWTHS && this.walk.giveUp();
    return growths > FEW_GROWTHS && this.walk.giveUp(HAS_MORE);
  }

  // `direction` is 1 for the end, or -1 for the beginning. Either may move away as the box grows.
  async *travel(direction) {
    const distance = () => direction * (this.limits[direction > 0 ? 1 : 0] - this.offset);
    for (let steps = 0, growths = 0, stalls = 0; !this.walk.mustStop(steps) && !this.hasGrownEnough(growths); steps++) {
      const [before, size, wasNear] = [this.offset, this.size, distance() <= this.stride];
      yield* this.moveTo(before + direction * this.stride * (stalls + 1)); // scroll snapping undoes a short move
      if (distance() <= 2 && this.size === size) yield; // more may yet be on its way
      this.walk.sample();
      stalls = this.offset === before && this.size === size ? stalls + 1 : 0;
      const hasGrown = this.size > size && (wasNear || this.size - size > this.stride / 2);
      if (hasGrown && (wasNear || distance() - (this.size - size) < 2 * this.stride)) growths++;
      if ((distance() <= 2 && !hasGrown) || stalls > 3) return;
      if (distance() <= 2) yield* this.moveTo(this.offset - direction * this.stride); // its loader waits to be reached anew
    }
  }

  // A grid that would not draw all of its columns is read in strips, the first strip last.
  async *travelInStrips() {
    const { box } = this;
    const strips = this.axis === DOWN && !this.isPage && kage.lacksColumns(box) ? Math.ceil(box.scrollWidth / box.clientWidth) : 1;
    for (let strip = strips - 1; strip >= 0; strip--) {
      if (strips > 1) {
        yield* this.walk.step(() => box.scrollTo({ left: strip * box.clientWidth, top: 0, behavior: "instant" }));
        this.walk.sample();
      }
      yield* this.travel(1);
    }
  }

  async *scrollThrough(skipsToEnd) {
    const { walk } = this;
    const [first, last] = this.limits;
    if (last - first <= 2) return;
    const putBack = this.isPage ? undefined : kage.bringIntoView(this.box);
    let start = this.isPage ? 0 : this.offset;
    if (start > first) {
      const size = this.size;
      yield* this.travel(-1);
      if (first === 0) start += this.size - size;
    }
    const lists = new kage.VirtualLists(this.box);
    if (this.axis === DOWN) walk.watchers.push(lists);
    if (skipsToEnd) yield* this.moveTo(this.limits[1] - this.stride);
    yield* this.travelInStrips();
    yield* walk.awaitPictures();
    yield* this.moveTo(this.limits[0]);
    walk.sample();
    walk.watchers = walk.watchers.filter((each) => each !== lists);
    if (!lists.finish().length && start !== this.offset) yield* this.moveTo(start);
    putBack?.();
  }
}

async function* scrollAll(ms) {
  const walk = new kage.Walk(ms);
  const watchers = [new kage.Reveals(), new kage.EmptiedBoxes()];
  walk.watchers.push(...watchers);
  for (const box of kage.narrowGrids()) if (kage.lacksColumns(box)) yield* kage.widenGrid(box, walk);
  const hasMovedPage = yield* kage.restoreScrolling(walk);
  const routes = findRoutes().filter(({ box }) => !hasMovedPage || box !== document.scrollingElement);
  for (const { box, axis, skipsToEnd } of routes) yield* new Scroller(walk, box, axis).scrollThrough(skipsToEnd);
  if (routes.some(({ box }) => box !== document.scrollingElement)) yield* walk.step(() => scrollTo({ top: 0, behavior: "instant" }));
  walk.end();
  if (kage.real.now() - kage.activity.lastChange < 100) yield;
  kage.hasScrolled = walk.isWhole && (hasMovedPage || !routes[0]?.skipsToEnd) && (hasMovedPage || routes.length > 0 || kage.options.scroll);
  for (const watcher of watchers) watcher.finish();
}

let scrolling;
kage.onNewPage(() => (scrolling = kage.hasScrolled = undefined));
// Resolves to true when done; until then the crawler lets the page settle and calls again.
kage.scroll = async (ms) => !kage.canWait() || (await (scrolling ??= scrollAll(ms)).next()).done;

// Frames that load lazily would otherwise be saved blank. Returns whether there were any.
kage.wakeFrames = () => {
  const lazy = kage.select("iframe[loading=lazy i]");
  for (const frame of lazy) frame.loading = "eager";
  return lazy.length > 0;
};
