// Scrolls through the page and its scrollable boxes, so that it loads its lazy content.

const MOST_STEPS = 1000; // for each box
const MOST_GROWTHS = 40; // a feed may never end
const MOST_BOXES = 12;
const REACTION = 300; // ms of page time for its timers to react to each step
const STOPPED = "scrolling stopped before the end of the page";
const AXES = [
  { offset: "scrollTop", size: "scrollHeight", port: "clientHeight", side: "top", overflow: "overflowY" },
  { offset: "scrollLeft", size: "scrollWidth", port: "clientWidth", side: "left", overflow: "overflowX" },
];

let listens = false;
kage.before(EventTarget.prototype, "addEventListener", (_target, [type]) => {
  listens ||= type === "scroll" || type === "scrollend";
});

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

function findBoxes() {
  const elements = kage.select("*");
  const reacts = listens || kage.observesScrolling() || kage.clock.hasTimers() || [window, document, ...elements].some((each) => each.onscroll);
  if (!reacts) return [];
  const area = ([element]) => element.clientWidth * element.clientHeight;
  const inner = elements.flatMap((element) => AXES.filter((axis) => scrolls(element, axis)).map((axis) => [element, axis]));
  const page = document.scrollingElement ? [[document.scrollingElement, AXES[0]]] : [];
  if (inner.length > MOST_BOXES) kage.warnings.add(`only its ${MOST_BOXES} largest boxes were scrolled`);
  return [...page, ...inner.sort((a, b) => area(b) - area(a)).slice(0, MOST_BOXES)];
}

// Yields when the page has asked the network for something, so that the crawler can wait for it.
async function* moveTo(box, axis, offset) {
  const { activity } = kage;
  const { changes, requests } = activity;
  kage.wake(REACTION);
  box.scrollTo({ [axis.side]: offset, behavior: "instant" });
  await kage.nextFrame();
  await kage.nextTask();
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
  yield* moveTo(box, axis, start);
  for (const watcher of watchers) watcher.sample();
  putBack?.();
}

async function* scrollAll(ms) {
  const deadline = kage.real.now() + ms;
  const reveals = new kage.Reveals();
  const lists = [];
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
  kage.hasScrolled = !kage.warnings.has(STOPPED);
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
