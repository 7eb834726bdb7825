// Tries each control in turn: press it, record the changes, try the controls that it reveals, and undo the press.
// These are generators that yield whenever the crawler should wait for the network.

const MOST_CONTROLS = 400;
const DEEPEST = 4;
const REACTION = 600; // ms of page time for its timers to react to a press
const REPORT_EVERY = 1000;

const { model, changes, controls } = kage;
const records = [];
let styles = [];
let groups = 0;
let presses = 0;
let began;
let deadline;
let madeSent = 0;

const key = (name) => (element) => element.dispatchEvent(new KeyboardEvent("keydown", { key: name, code: name, bubbles: true, composed: true, cancelable: true }));
const pointer = (...types) => (element) => {
  for (const type of types) element.dispatchEvent(new PointerEvent(type, { bubbles: !/enter|leave/.test(type), composed: true, pointerType: "mouse" }));
};
const hover = pointer("pointerover", "pointerenter", "mouseover", "mouseenter", "pointermove", "mousemove");
const unhover = pointer("pointerout", "pointerleave", "mouseout", "mouseleave");

// Only the crawler sees every request, such as an import(), so it does the waiting before we record.
function* act(action, element, isRecorded = false) {
  kage.wake(REACTION);
  action(element);
  yield isRecorded;
}

const isOpen = (control) => controls.isOpen(control.entry.node);

// Toggles a control. Returns the model's entry for the element that reacted, if any did.
function* flip(control) {
  const element = control.entry.node;
  for (const handle of controls.handles(element)) {
    const entry = model.of(handle);
    yield* act(kage.press, handle, true);
    if (isOpen(control) !== control.wasOpen || (changes.any() && handle === element)) return entry;
  }
  if (control.wasOpen || controls.isTab(element)) return undefined;
  yield* act(hover, element, true);
  return isOpen(control) ? control.entry : undefined;
}

function* putBack(control, displaced, panel) {
  const isOut = () => isOpen(control) !== control.wasOpen || (panel?.isConnected && kage.isVisible(panel));
  const press = () => act(kage.press, (control.handle ?? control.entry).node);
  if (control.record.isPopup && isOut()) yield* act(key("Escape"), panel ?? control.entry.node);
  // A control that never reports whether it is open is assumed to be a toggle.
  if (!control.record.isTab && !displaced.length && (isOut() || (!control.saysState && !panel))) yield* press();
  for (const other of displaced) {
    changes.adoptRebuilt();
    if (!isOpen(other)) yield* act(kage.press, controls.handles(other.entry.node)[0]);
  }
  if (!control.record.isTab && isOut()) yield* act(unhover, control.entry.node);
}

// A popup is placed for one scroll position and window size, so the copy has to move it to its control.
function placement(element, panel) {
  const line = kage.ancestry(panel);
  const box = line.find((each) => /fixed|absolute/.test(getComputedStyle(each).position));
  const record = { panel: changes.use(model.of(panel)) };
  if (!box || !model.isWritten(box) || box.contains(element) || box.matches("[aria-modal=true],.offcanvas") || kage.screenShare(box) > 0.5) return record;
  const [from, to] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  return { ...record, anchored: [changes.use(model.of(box)), Math.round(to.x - from.x), Math.round(to.y - from.y)] };
}

function join(members) {
  const known = new Set(members.map(({ record }) => record.group).filter(Boolean));
  const group = [...known][0] ?? ++groups;
  for (const record of [...members.map((member) => member.record), ...records.filter((each) => known.has(each.group))]) record.group = group;
}

// With all of an accordion closed, only opening two at once shows whether one closes the other.
function* probe(control, peers) {
  const isCandidate = (each) => !each.wasOpen && !each.record.isTab && !each.record.isPopup;
  if (!isCandidate(control) || control.record.group || !control.saysState) return;
  const sibling = peers.findLast((each) => each !== control && each.record.steps && isCandidate(each) && controls.areSiblings(each.entry.node, control.entry.node));
  if (!sibling) return;
  control.isProbed = true;
  if (sibling.record.group) join([sibling, control]);
  if (sibling.record.group || sibling.isProbed) return;
  yield* act(kage.press, sibling.handle.node);
  if (isOpen(sibling) && !isOpen(control)) join([sibling, control]);
  if (isOpen(sibling)) yield* act(kage.press, sibling.handle.node);
}

// A heading and the arrow beside it are often two buttons for one panel.
function findDouble(control, closed) {
  const moved = closed.filter((other) => other !== control && !other.record.isTab && isOpen(other));
  if (moved.length !== 1 || control.record.isTab || !model.isWritten(moved[0].entry.node)) return;
  moved[0].record.sameAs = records.indexOf(control.record);
}

// `level` says where we are: the controls that outer levels have `seen`, how many of them are `waiting`, and the `depth`.
function* work(control, peers, level) {
  const { entry, record } = control;
  if (record.isPopup && !kage.isInView(entry.node)) yield* act((element) => element.scrollIntoView({ block: "center", behavior: "instant" }), entry.node);
  const [open, floating, path] = [peers.filter(isOpen), controls.floating(), location.pathname];
  const rollBack = model.checkpoint();
  changes.forget();
  control.handle = yield* flip(control);
  if (!control.handle) return;
  control.saysState = isOpen(control) !== control.wasOpen;
  const displaced = open.filter((other) => other !== control && other.wasOpen && !isOpen(other));
  const panel = record.isPopup ? controls.floating().find((each) => !floating.includes(each)) : undefined;
  const wasLink = entry.node.matches("a[href]") && location.pathname !== path;
  const steps = wasLink ? [] : changes.record(entry.node);
  if (steps.length) {
    Object.assign(record, { steps, node: changes.use(control.handle) }, panel && model.isWritten(panel) && placement(entry.node, panel));
    if (displaced.length) join([control, ...displaced]);
    findDouble(control, peers.filter((other) => !other.wasOpen && !open.includes(other) && !other.record.steps));
    if (level.depth < DEEPEST) yield* explore(records.indexOf(record), { ...level, depth: level.depth + 1 });
    yield* probe(control, peers);
  }
  rollBack();
  yield* putBack(control, displaced, panel);
  changes.adoptRebuilt();
}

// Outer controls matter more, so inner ones leave them the presses and the time that they will need.
function hasRoom(waiting) {
  const now = kage.real.now();
  return presses + waiting < MOST_CONTROLS && now + (waiting * 1.5 * (now - began)) / (presses || 1) < deadline;
}

function* explore(parent, { seen, waiting, depth }) {
  const entries = controls.visible().filter(model.isWritten).map(model.of).filter((entry) => !seen.has(entry));
  const peers = entries.map((entry) => {
    const [isTab, wasOpen] = [controls.isTab(entry.node), controls.isOpen(entry.node)];
    const record = { node: changes.use(entry), parent, isTab, wasOpen, isPopup: !isTab && !wasOpen && controls.isPopup(entry.node) };
    records.push(record);
    return { entry, record, wasOpen };
  });
  for (const tabs of Map.groupBy(peers.filter(({ record }) => record.isTab), ({ entry }) => controls.tabList(entry.node)).values()) join(tabs);
  const known = new Set([...seen, ...entries]);
  for (const [at, control] of peers.entries()) {
    if (control.record.sameAs !== undefined) continue;
    if ((control.record.isTab && control.wasOpen) || !control.entry.node.isConnected || isOpen(control) !== control.wasOpen) continue;
    if (!hasRoom(waiting)) {
      kage.warnings.add("has more controls than --interact could record");
      return;
    }
    presses++;
    yield* work(control, peers, { seen: known, waiting: waiting + peers.length - at - 1, depth });
  }
}

function* workAll(ms) {
  began = kage.real.now();
  deadline = began + ms;
  kage.allowNavigation([]);
  kage.real.listen(window, "submit", (event) => event.preventDefault(), true);
  WebSocket.prototype.send = () => {};
  changes.watch();
  yield* explore(undefined, { seen: new Set(), waiting: 0, depth: 1 });
  if (presses) styles = changes.recordStyles();
}

let working;
// Works for a while and reports what it has so far, so that a control that hangs costs only those after it.
kage.interact = async (ms) => {
  const until = kage.real.now() + REPORT_EVERY;
  let isDone = false;
  while (kage.real.now() < until) {
    const { done, value: needsCrawler } = (working ??= workAll(ms)).next();
    isDone = done;
    if (done || needsCrawler || !(await kage.settle(1))) break;
  }
  const { parts, used } = changes.take();
  const markup = kage.pixels.withBlobsMade(parts).toWellFormed();
  const made = await Promise.all((markup.includes("kage:~") ? kage.made.slice(madeSent) : []).map(kage.pixels.portable));
  madeSent += made.length;
  const recording = records.some((record) => record.steps) ? JSON.stringify({ controls: records, styles }) : "";
  return { isDone, markup, used, made, recording, warnings: [...kage.warnings] };
};
