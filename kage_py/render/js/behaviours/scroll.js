// Scrolls through the page and its scrollable boxes, so that it loads its lazy content.

const MOST_STEPS = 1000; // for each box
const MOST_GROWTHS = 40; // a feed may never end
const FEW_GROWTHS = 2; // without --scroll: enough for comments and a footer that load at the end
const MOST_BOXES = 12;
const REACTION = 300; // ms of page time for its timers to react to each step
const STOPPED = "scrolling stopped before the end of the page";
const HAS_MORE = "loads more as it is scrolled; --scroll goes on";
const AXES = [
  { offset: "scrollTop", size: "scrollHeight", port: "clientHeight", side: "top", overflow: "overflowY" },
  { offset: "scrollLeft", size: "scrollWidth", port: "clientWidth", side: "left", overflow: "overflowX" },
];

const PICTURE = "img,[data-src]";
const holdsPictures = (element) =>
  element.querySelector(PICTURE) ||
  [...element.querySelectorAll("slot")].some((slot) => slot.assignedElements().some((each) => each.matches(PICTURE) || holdsPictures(each)));

// Bringing a box into view scrolls the boxes around it. Returns a function that puts them back.
function bringIntoView(box) {
  const around = [];
  for (let each = box; (each = each.assignedSlot ?? kage.parentOf(each)); ) around.push([each, each.scrollLeft, each.scrollTop]);
  box.scrollIntoView({ block: "nearest", behavior: "instant" });
  return () => around.forEach(([each, left, top]) => each.scrollTo({ left, top, behavior: "instant" }));
}

function scrolls(element, axis) {
  if (element[axis.size] <= element[axis.port] + 50 || element.clientHeight < 80) return false;
  // Sideways, only galleries load late; code blocks and wide tables do not.
  if (axis.side === "left" && !holdsPictures(element)) return false;
  return element !== document.scrollingElement && /auto|scroll/.test(getComputedStyle(element)[axis.overflow]);
}

// With --scroll every box, if the page can react at all. Else only the boxes around what waits to be scrolled to.
function candidates() {
  if (kage.options.scroll) {
    const elements = kage.select("*");
    const reacts = kage.listensToScroll() || kage.observesScrolling() || kage.clock.hasTimers() || elements.some((each) => each.onscroll);
    return reacts || kage.waitingForScroll().length ? elements : [];
  }
  const around = new Set();
  for (let each of kage.waitingForScroll()) while ((each = each.assignedSlot ?? kage.parentOf(each)) && !around.has(each)) around.add(each);
  return [...around];
}

function findBoxes() {
  const elements = candidates();
  if (!elements.length) return [];
  const area = ([element]) => element.clientWidth * element.clientHeight;
  const inner = elements.flatMap((element) => AXES.filter((axis) => scrolls(element, axis)).map((axis) => [element, axis]));
  const page = document.scrollingElement ? [[document.scrollingElement, AXES[0]]] : [];
  if (inner.length > MOST_BOXES) kage.warnings.add(`only its ${MOST_BOXES} largest boxes were scrolled`);
  return [...page, ...inner.sort((a, b) => area(b) - area(a)).slice(0, MOST_BOXES)];
}

// Pictures that began to load during scrolling. The crawler may hear of their requests too late to wait for them.
let loading;
kage.onAccess(HTMLImageElement.prototype, "src", "set", (image) => image.loading === "lazy" || loading?.add(image));

// Returns whether there are any. Settling waits for decode(), and so for what the page does on "load".
function awaitPictures() {
  const pending = [...loading].filter((image) => !image.complete);
  for (const image of pending) image.decode().catch(() => {});
  loading.clear();
  return pending.length > 0;
}

// Yields when the page has asked the network for something, so that the crawler can wait for it.
async function* moveTo(box, axis, offset) {
  const { activity } = kage;
  const { changes, requests } = activity;
  kage.wake(REACTION);
  box.scrollTo({ [axis.side]: offset, behavior: "instant" });
  await kage.nextFrame();
  await kage.nextTask();
  for (const image of document.querySelectorAll("img")) if (!image.complete && image.checkVisibility() && kage.isInView(image)) loading.add(image);
  if (activity.requests !== requests) yield;
  else if ((activity.changes !== changes || kage.clock.hasWork() || kage.hasJobs()) && !(await kage.settle(0))) yield;
}

async function* scrollThrough(box, axis, watchers, deadline) {
  const isPage = box === document.scrollingElement;
  const start = isPage ? 0 : box[axis.offset];
  const port = Math.min(box[axis.port], isPage || axis.side === "top" ? innerHeight : innerWidth);
  const isAtEnd = () => Math.abs(box[axis.offset]) + box[axis.port] >= box[axis.size] - 2;
  if (isAtEnd() && !start) return;
  const putBack = isPage ? undefined : bringIntoView(box);
  for (let steps = 0, growths = 0, offset = 0; ; steps++) {
    if (steps > MOST_STEPS || growths > MOST_GROWTHS || kage.real.now() > deadline) {
      kage.warnings.add(STOPPED);
      break;
    }
    if (growths > FEW_GROWTHS && !kage.options.scroll) {
      kage.warnings.add(HAS_MORE);
      break;
    }
    const [before, size] = [box[axis.offset], box[axis.size]];
    yield* moveTo(box, axis, offset += port * 0.9);
    const isStuck = box[axis.offset] === before && offset > Math.abs(before) + port * 3;
    if (isAtEnd() && box[axis.size] === size) yield; // more may yet be on its way
    for (const watcher of watchers) watcher.sample();
    if (isAtEnd() || isStuck) break;
    if (offset + box[axis.port] > size && box[axis.size] > size) {
      growths++;
      offset = box[axis.offset];
    }
  }
  if (awaitPictures()) yield;
  yield* moveTo(box, axis, start);
  for (const watcher of watchers) watcher.sample();
  putBack?.();
}

async function* scrollAll(ms) {
  const deadline = kage.real.now() + ms;
  const reveals = new kage.Reveals();
  const lists = [];
  loading = new Set();
  const boxes = findBoxes();
  for (const [box, axis] of boxes) {
    const rows = axis.side === "top" ? [new kage.VirtualLists(box)] : [];
    const watchers = [reveals, ...rows];
    kage.onMutations = (records) => records.forEach((record) => watchers.forEach((watcher) => watcher.notice(record)));
    yield* scrollThrough(box, axis, watchers, deadline);
    lists.push(...rows);
  }
  kage.onMutations = undefined;
  if (boxes.length > 1) yield* moveTo(document.scrollingElement, AXES[0], 0);
  if (kage.real.now() - kage.activity.lastChange < 100) yield;
  kage.hasScrolled = !kage.warnings.has(STOPPED) && !kage.warnings.has(HAS_MORE);
  reveals.finish();
  for (const rows of lists) rows.finish();
}

let scrolling;
// Resolves to true when done; until then the crawler lets the page settle and calls again.
kage.scroll = async (ms) => !kage.canWait() || (await (scrolling ??= scrollAll(ms)).next()).done;

// Frames that load lazily would otherwise be saved blank. Returns whether there were any.
kage.wakeFrames = () => {
  const lazy = kage.select("iframe[loading=lazy i]");
  for (const frame of lazy) frame.loading = "eager";
  return lazy.length > 0;
};
