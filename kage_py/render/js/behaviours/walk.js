// One walk through a page, in steps: it does something, lets the page react, and shows the result to watchers.
// Its generators yield when the page has asked the network for something, so that the crawler can wait for it.

const REACTION = 300; // ms of page time for its timers to react to each step
const MOST_REACTIONS = 12; // for one step, while what it started goes on changing
const MOST_STEPS = 1000; // for each box
const STOPPED = "scrolling stopped before the end of the page";

// Pictures that began to load during the walk. The crawler may hear of their requests too late to wait for them.
let loading;
kage.onAccess(HTMLImageElement.prototype, "src", "set", (image) => image.loading === "lazy" || loading?.add(image));

kage.Walk = class {
  isWhole = true;
  watchers = []; // each has `notice(record)` and `sample()`
  changed = new Set();
  restless = new WeakSet(); // what changes without end, such as a ticker

  constructor(ms) {
    this.deadline = kage.real.now() + ms;
    loading = new Set();
    kage.onMutations = (records) => {
      for (const record of records) {
        if (!this.restless.has(record.target)) this.changed.add(record.target);
        for (const watcher of this.watchers) watcher.notice(record);
      }
    };
  }

  end() {
    kage.onMutations = undefined;
  }

  // Returns true, so that a loop can end on it.
  giveUp(warning = STOPPED) {
    kage.warnings.add(warning);
    this.isWhole = false;
    return true;
  }

  mustStop(steps) {
    return (steps > MOST_STEPS || kage.real.now() > this.deadline) && this.giveUp();
  }

  sample() {
    for (const watcher of this.watchers) watcher.sample();
  }

  async *step(act) {
    const { activity } = kage;
    const { changes, requests } = activity;
    this.changed.clear();
    kage.wake(REACTION);
    act();
    await kage.nextFrame();
    await kage.nextTask();
    for (const image of kage.imagesIn(document)) if (!image.complete && image.checkVisibility() && kage.isInView(image)) loading.add(image);
    if (activity.requests !== requests) yield;
    else if ((activity.changes !== changes || kage.clock.hasWork() || kage.hasJobs()) && !(await kage.settle(0))) yield;
    yield* this.finishChanges();
  }

  // Counters, fades and smooth scrolling often run on one endless loop, which is suspended again after a reaction.
  async *finishChanges() {
    for (let reactions = 0; this.changed.size; reactions++) {
      if (reactions === MOST_REACTIONS) return this.changed.forEach((node) => this.restless.add(node));
      this.changed.clear();
      kage.wake(REACTION);
      if (kage.clock.hasWork() && !(await kage.settle(0))) yield;
    }
  }

  // Settling waits for decode(), and so for what the page does on "load".
  async *awaitPictures() {
    const pending = [...loading].filter((image) => !image.complete);
    for (const image of pending) image.decode().catch(() => {});
    loading.clear();
    if (pending.length) yield;
  }
};
