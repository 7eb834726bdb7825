// Scrolls through a page once, and notes the text that shows only on the way. It is evaluated after observe.js.
// It does not rely on the crawler's own scrolling, since that is what is being checked.

const { engine, Survey, boxOf, stopAnimations } = kage;
const STEP = 0.6; // of the window, since a reveal often starts only some way into it
const REACTION = 300; // ms of page time for its timers to react to each step
const NEAR = 100; // pixels

const nextFrame = engine.nextFrame ?? (() => new Promise(requestAnimationFrame));
const now = engine.real?.now ?? (() => performance.now());
const isInView = ({ top, bottom }) => bottom > 0 && top < innerHeight;
const mayShowInView = (element) => {
  const box = boxOf(element);
  const overflows = () => element.scrollHeight > box.height + 1;
  return isInView(box) || !box.height || overflows();
};

const reactsToScrolling = () =>
  engine.listensToScroll?.() || engine.observesScrolling?.() || document.getAnimations().some((each) => each.timeline !== document.timeline);

// The page, or in an application that fills the window, its largest box that scrolls.
function mainScroller() {
  const scrolls = (element) => element.scrollHeight > element.clientHeight + 1;
  const page = document.scrollingElement;
  if (page && scrolls(page)) return page;
  const boxes = [...document.querySelectorAll("body,body *")].filter((each) => scrolls(each) && /auto|scroll/.test(getComputedStyle(each).overflowY));
  return boxes.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight)[0];
}

async function moveTo(scroller, top, deadline) {
  const { changes, requests } = engine.activity ?? {};
  engine.wake?.(REACTION);
  scroller.scrollTo({ top, behavior: "instant" });
  await nextFrame();
  await nextFrame();
  const { activity } = engine;
  if (activity && (activity.changes !== changes || activity.requests !== requests || engine.clock.hasWork())) {
    while (!(await engine.settle(0)) && now() < deadline) await engine.sleep(20);
  }
  stopAnimations();
}

class Sightings {
  constructor(runs, offset) {
    this.atRest = Map.groupBy(runs.filter((run) => run.holder), (run) => run.holder);
    this.seen = new Map(); // each element whose text has been seen, and how far down the page that was
    for (const run of runs) if (run.holder && !run.concealment) this.seen.set(run.holder, run.box.top + offset);
  }

  add(runs, offset) {
    const inView = Map.groupBy(runs.filter((run) => run.holder && isInView(run.box)), (run) => run.holder);
    const isWhole = (holder) => inView.get(holder).every((run) => !run.concealment && !run.isPinned);
    const fresh = [...inView.keys()].filter((holder) => !this.seen.has(holder) && isWhole(holder));
    if (!fresh.length) return;
    const isGone = (holder) => !holder.checkVisibility() || inView.get(holder)?.every((run) => run.concealment);
    const vacated = [...this.seen].filter(([holder, top]) => Math.abs(top - offset) < innerHeight + NEAR && isGone(holder));
    for (const holder of fresh) {
      const top = inView.get(holder)[0].box.top + offset;
      this.seen.set(holder, top);
      // Slides and clocks take turns in one place, and a copy can show only one of them.
      if (!vacated.some(([, place]) => Math.abs(place - top) < NEAR)) this.reveal(holder, inView.get(holder));
    }
  }

  reveal(holder, runs) {
    if (this.atRest.has(holder)) for (const run of this.atRest.get(holder)) run.concealment = "";
    // Where the crawler stopped before the end, as in an endless feed, it has warned of the rest.
    else if (engine.hasScrolled !== false) kage.passing.push(...runs.map((run) => run.text));
  }
}

const poseOf = (element) => {
  const { opacity, transform, translate, scale } = getComputedStyle(element);
  return `${opacity} ${transform} ${translate} ${scale}`;
};

// Finds what is faded or moved aside in the screenshot only because the reader is not there.
class Poses {
  constructor() {
    const isSection = (element) => boxOf(element).height < 2 * innerHeight; // not a wrapper that moves the whole page
    const posed = [...document.querySelectorAll("body *")].filter((element) => poseOf(element) !== "1 none none none" && isSection(element));
    this.atRest = new Map(posed.map((element) => [element, [poseOf(element), boxOf(element)]]));
  }

  add(offset) {
    for (const [element, [pose, before]] of this.atRest) {
      const box = boxOf(element);
      if (isInView(box) && poseOf(element) !== pose) kage.unsteady.push(before, new DOMRect(box.x, box.y + offset, box.width, box.height));
    }
  }
}

kage.scrollThrough = async (ms) => {
  const scroller = reactsToScrolling() && mainScroller();
  if (!scroller) return;
  const deadline = now() + ms;
  const sightings = new Sightings(kage.survey.runs, scroller.scrollTop);
  const poses = new Poses();
  const step = Math.max(Math.min(scroller.clientHeight, innerHeight) * STEP, NEAR);
  const end = scroller.scrollHeight - scroller.clientHeight; // as it is now, since a feed may grow for ever
  for (let top = step; top < end + step && now() < deadline; top += step) {
    await moveTo(scroller, Math.min(top, end), deadline);
    sightings.add(new Survey(mayShowInView).runs, scroller.scrollTop);
    poses.add(scroller.scrollTop);
  }
};
