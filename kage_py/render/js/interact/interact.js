// Tries the controls of a page in turn, and those that they reveal. Then it does the same at the width of a phone.

const DEEPEST = 4;
const IDLE_ALIKE = 2; // once so many controls with one label have done nothing worth keeping, the rest are not tried
const IDLE_SIMILAR = 25; // the same, for those that differ only in their labels
const NO_REACTION = 0.1; // counts for less: "Read more" does nothing under a short text, and costs little to try
const LONG_LIST = 20; // options; if its first few only close such a list, only its last is tried as well
const FIRST_OPTIONS = 3;
const MOST_WAITING = 100; // of a long queue, most controls will turn out to be alike and idle
const REPORT_EVERY = 1000; // so that a control that hangs costs only those after it

const { model, changes, controls, recording } = kage;
const idle = new Map(); // by sort of control, how many did nothing; below zero if one did something
let hasDrifted = false; // a press has revealed controls that could not be hidden again
let styles = [];
let madeSent = 0;
let reported = 0;

const isOption = ({ element }) => element.role === "option";

function sortsOf({ element, kind, label, isPager }) {
  const own = `${kind} ${element.localName} ${element.getAttribute("class")}`;
  const build = `${own} ${element.parentElement?.getAttribute("class")}`;
  const alike = controls.saysCopy(label) ? own : build; // the box of a copy button has its code's language as a class
  return kind === "declared" || isPager ? [] : [[`${alike} ${label.replace(/\d+/g, "")}`, IDLE_ALIKE], [build, IDLE_SIMILAR]];
}

// "Next" goes first, since it shows the order of the states, and the dots of a carousel may call themselves tabs.
// A button with words is the least likely to be undone.
function rank({ kind, direction, isPager, element }) {
  if (kind !== "plain") return { declared: 1, hover: 2, select: 6 }[kind];
  return direction > 0 ? 0 : isPager ? 3 : element.textContent.trim() ? 5 : 4;
}

// The controls that a reader can use in one state of the page, apart from those of the levels around it.
class Level {
  claimed = new Set();
  closers = new Set();
  // For the control that is being recorded: what it has revealed, and what cannot be its work.
  revealed = [];
  earlier = new Set();
  left = 0; // controls that this level and those around it have yet to try

  // `parent` is the index of the record that shows them. `waiting` counts the controls that outer levels have left.
  // `isUndone` is stricter than not `isShown`: the page is also as it was before they were shown.
  constructor({ parent, root, seen = new Set(), earlier = new Set(), waiting = 0, depth = 1, isShown = () => true, isUndone = () => !isShown(), show }) {
    const all = controls.find(root).filter(({ element }) => model.isWritten(element));
    Object.assign(this, { parent, waiting, depth, isShown, isUndone, show, found: all.filter(({ entry, element }) => !seen.has(entry) && !earlier.has(element)) });
    this.seen = new Set([...seen, ...all.map(({ entry }) => entry)]);
  }

  async explore() {
    const queue = this.found.toSorted((a, b) => rank(a) - rank(b));
    for (const [at, control] of queue.entries()) {
      const sorts = sortsOf(control);
      if (this.claimed.has(control.entry) || sorts.some(([sort, most]) => idle.get(sort) >= most)) continue;
      if (this.mayAssumeClosing(control)) {
        this.addCloser(control.entry);
        recording.warnOfSite("choosing from a long list");
        continue;
      }
      if (!this.isShown()) await this.reopen();
      if (!this.isShown() || !recording.admit(this.waiting)) return;
      this.left = this.waiting + Math.min(queue.length - at - 1, MOST_WAITING);
      if (!control.entry.node.isConnected) continue;
      const [count, requests] = [changes.count, kage.activity.requests];
      this.earlier = new Set(hasDrifted ? controls.find().map(({ element }) => element) : []);
      const works = await this.record(control);
      const revealed = this.revealed.splice(0);
      if (revealed.length) hasDrifted ||= revealed.some(kage.appearance.reach());
      const hasReacted = changes.count !== count || kage.activity.requests !== requests;
      for (const [sort, most] of sorts) idle.set(sort, works ? -Infinity : (idle.get(sort) ?? 0) + (hasReacted || most > IDLE_ALIKE ? 1 : NO_REACTION));
    }
  }

  record(control) {
    changes.forget();
    if (control.kind === "select") return kage.links.recordOptions(control, this.parent);
    if (control.kind === "hover") return kage.recordHover(control, this);
    if (control.kind === "plain") return kage.widgets.record(control, this);
    this.disclosures ??= kage.disclosures(this.found.filter(({ kind, entry }) => kind === "declared" && !this.claimed.has(entry)), this);
    return this.disclosures.get(control.entry)();
  }

  async reopen() {
    await this.show?.();
    changes.adoptRebuilt();
  }

  // Records the controls that a press of `entry` has revealed. `closer` is one that is known to undo that press.
  async exploreInside(parent, entry, { closer, ...state }) {
    const known = closer && model.isWritten(closer) ? model.of(closer) : undefined;
    if (known) recording.add({ node: changes.use(known), parent, closes: true });
    if (this.depth >= DEEPEST) return;
    const root = changes.reach(entry.node);
    const inner = new Level({ parent, root, seen: this.seen, earlier: this.earlier, waiting: this.left, depth: this.depth + 1, ...state });
    if (known) inner.claim(known);
    await inner.explore();
    for (const { element } of inner.found) {
      this.revealed.push(element);
      this.earlier.add(element);
    }
    if (state.coversControl) await inner.close();
  }

  async close() {
    const [closer] = this.closers;
    if (closer && this.isShown()) await kage.act(kage.gestures.click, closer.node);
  }

  // A widget has recorded this control as one of its own.
  claim(entry) {
    this.claimed.add(entry);
    this.seen.add(entry);
  }

  // Returns whether the press that was just made closed what this level is in, and did no more.
  noteIfClosed(entry) {
    const isClosed = this.isUndone();
    if (isClosed) this.addCloser(entry);
    return isClosed;
  }

  addCloser(entry) {
    this.closers.add(entry);
    recording.add({ node: changes.use(entry), parent: this.parent, closes: true });
  }

  mayAssumeClosing(control) {
    const options = isOption(control) ? this.found.filter(isOption) : [];
    return options.length > LONG_LIST && control !== options.at(-1) && options.slice(0, FIRST_OPTIONS).every(({ entry }) => this.closers.has(entry));
  }
}

async function recordAll(ms) {
  recording.start(ms);
  kage.startPressing();
  changes.watch();
  kage.wake(0);
  if (kage.finishAnimations() || kage.clock.hasTimers()) {
    await kage.act(() => {}, document.body);
    changes.markRestless();
  }
  const wide = new Level({});
  await kage.widgets.recordDeck(wide);
  await wide.explore();
  controls.warnOfSorting();
  kage.narrow.freeTracks();
  if (kage.narrow.mayDiffer() && recording.hasTime()) {
    const [parent, resized] = await kage.narrow.recordPhone();
    // A carousel that the script has laid out anew moves by other distances.
    const seen = wide.seen.difference(new Set(kage.widgets.movers(resized).flat()));
    await new Level({ parent, seen }).explore();
  }
  if (recording.records.length) styles = changes.recordStyles();
}

const isUseful = (record) => record.steps?.length || record.link || record.links || record.place;

async function report() {
  reported = kage.real.now();
  const { parts, used } = changes.take();
  const markup = kage.pixels.withBlobsMade(parts).toWellFormed();
  const made = await Promise.all((markup.includes("kage:~") ? kage.made.slice(madeSent) : []).map(kage.pixels.portable));
  madeSent += made.length;
  const { records, patches } = recording;
  const text = records.some(isUseful) ? JSON.stringify({ controls: records, styles }) : "";
  return { markup, used, made, patches, recording: text, warnings: [...kage.warnings], details: kage.details };
}

// The crawler calls this until the request is "done". It says how many of the page's requests it holds back and has seen.
kage.interact = async (ms, held, intercepted) => {
  Object.assign(kage.activity, { held, intercepted, unchecked: 0 });
  const request = await kage.runUntilAsked(() => recordAll(ms));
  return { request, unchecked: kage.activity.unchecked, report: request === "done" || kage.real.now() - reported > REPORT_EVERY ? await report() : null };
};
