// Records tabs, accordions and menus whose markup says whether they are open, and menus that open on hover.
// Each is pressed, recorded with the controls that it reveals, and put back.

const { model, changes, controls, recording, gestures } = kage;
const { records } = recording;
let groups = 0;

// Some controls are replaced when pressed, by a twin that is in the other state and stands in the same place.
function twinOf({ entry, wasOpen, place }) {
  const other = !entry.node.isConnected && place?.();
  const isAlike = other && other.localName === entry.node.localName && other.classList[0] === entry.node.classList[0];
  return isAlike && controls.isOpen(other) !== wasOpen ? other : undefined;
}

const isOpen = (control) => controls.isOpen(twinOf(control) ?? control.entry.node);
const act = (control, gesture, element) => kage.act(gesture, element, { mayRead: controls.mayRead(control) });

// Toggles a control. Returns the outcome, with the model's entry for the element that reacted, if any did.
async function flip(control) {
  const element = control.entry.node;
  for (const handle of controls.handles(element)) {
    const entry = model.of(handle);
    const outcome = await act(control, gestures.click, handle);
    if (isOpen(control) !== control.wasOpen || outcome.url || (changes.any() && handle === element)) return { ...outcome, entry };
  }
  if (control.wasOpen || controls.isTab(element)) return {};
  const outcome = await act(control, gestures.hover, element);
  return isOpen(control) ? { ...outcome, entry: control.entry } : {};
}

// The element that would now toggle the control.
function handleOf(control) {
  const twin = twinOf(control);
  return twin ? controls.handles(twin)[0] : control.handle.node;
}

async function putBack(control, displaced, panel) {
  const isOut = () => isOpen(control) !== control.wasOpen || (panel?.isConnected && kage.isVisible(panel));
  if (control.record.isPopup && isOut()) await act(control, gestures.escape, panel ?? control.entry.node);
  // A control that never reports whether it is open is assumed to be a toggle.
  if (!control.record.isTab && !displaced.length && (isOut() || (!control.saysState && !panel))) await act(control, gestures.click, handleOf(control));
  for (const other of displaced) {
    changes.adoptRebuilt();
    if (!isOpen(other)) await act(other, gestures.click, controls.handles(other.entry.node)[0]);
  }
  if (!control.record.isTab && isOut()) await act(control, gestures.unhover, control.entry.node);
}

function join(members) {
  const known = new Set(members.map(({ record }) => record.group).filter(Boolean));
  const group = [...known][0] ?? ++groups;
  for (const record of [...members.map((member) => member.record), ...records.filter((each) => known.has(each.group))]) record.group = group;
}

// With all of an accordion closed, only opening two at once shows whether one closes the other.
async function probe(control, peers) {
  const isCandidate = (each) => !each.wasOpen && !each.record.isTab && !each.record.isPopup;
  if (!isCandidate(control) || control.record.group || !control.saysState || !isOpen(control)) return;
  const sibling = peers.findLast((each) => each !== control && each.record.steps && isCandidate(each) && controls.areSiblings(each, control));
  if (!sibling) return;
  control.isProbed = true;
  if (sibling.record.group) join([sibling, control]);
  if (sibling.record.group || sibling.isProbed) return;
  await act(sibling, gestures.click, sibling.handle.node);
  if (isOpen(sibling) && !isOpen(control)) join([sibling, control]);
  if (isOpen(sibling)) await act(sibling, gestures.click, handleOf(sibling));
}

// A heading and the arrow beside it are often two buttons for one panel.
function findDouble(control, closed) {
  const moved = closed.filter((other) => other !== control && !other.record.isTab && isOpen(other));
  if (moved.length !== 1 || control.record.isTab || !model.isWritten(moved[0].entry.node)) return;
  moved[0].record.sameAs = records.indexOf(control.record);
}

async function record(control, peers, level) {
  const { entry, record } = control;
  if (record.sameAs !== undefined || (record.isTab && control.wasOpen) || isOpen(control) !== control.wasOpen) return;
  if (record.isPopup && !kage.isInView(entry.node)) await act(control, (element) => element.scrollIntoView({ block: "center" }), entry.node);
  const [open, floating] = [peers.filter(isOpen), record.isPopup ? controls.floating() : []];
  const rollBack = model.checkpoint();
  control.place = record.isTab ? undefined : controls.placeOf(entry.node);
  changes.forget();
  const outcome = await flip(control);
  if (!(control.handle = outcome.entry) || level.noteIfClosed(control.handle)) return;
  control.saysState = isOpen(control) !== control.wasOpen;
  const displaced = open.filter((other) => other !== control && other.wasOpen && !isOpen(other));
  const panel = record.isPopup ? controls.floating().find((each) => !floating.includes(each)) : undefined;
  const isLink = kage.links.recordAddress({ ...control, entry: control.handle }, outcome, record.parent);
  const needsSite = !isLink && (outcome.needsSite || (outcome.wasHeld && !changes.showText(entry.node)));
  if (needsSite) recording.warnOfSite(control.label);
  const steps = outcome.url || needsSite ? [] : changes.record(entry.node);
  if (steps.length) {
    Object.assign(record, { steps, node: changes.use(control.handle) }, panel && model.isWritten(panel) && recording.placement(entry.node, panel));
    if (displaced.length) join([control, ...displaced]);
    findDouble(control, peers.filter((other) => !other.wasOpen && !open.includes(other) && !other.record.steps));
    const isShown = () => !control.saysState || isOpen(control) !== control.wasOpen;
    const show = () => act(control, gestures.click, control.handle.node);
    await level.exploreInside(records.indexOf(record), entry, { isShown, show, closer: twinOf(control) });
    await probe(control, peers);
  }
  rollBack();
  if (!isLink || control.saysState) await putBack(control, displaced, panel);
  changes.adoptRebuilt();
}

// Returns a function for each of the controls that stand at one level, which records it.
kage.disclosures = (found, level) => {
  const peers = found.map((control) => {
    const { entry } = control;
    const [isTab, wasOpen] = [controls.isTab(entry.node), controls.isOpen(entry.node)];
    const record = { node: changes.use(entry), parent: level.parent, isTab, wasOpen, isPopup: !isTab && !wasOpen && controls.isPopup(entry.node) };
    recording.add(record);
    return { ...control, record, wasOpen };
  });
  for (const tabs of Map.groupBy(peers.filter(({ record }) => record.isTab), ({ entry }) => controls.tabList(entry.node)).values()) join(tabs);
  return new Map(peers.map((control) => [control.entry, () => record(control, peers, level)]));
};

// Returns whether pointing at the element brought up links or buttons. A tooltip is not worth a record.
kage.recordHover = async ({ entry }, level) => {
  const reachable = (elements) => elements.filter((each) => kage.isShown(each)).filter(kage.appearance.reach());
  const items = () => kage.select("a[href],button");
  // Whether the others can be seen takes long to tell, and a menu that only slides into view is near its control.
  const near = kage.ancestry(entry.node).find((each, at) => at === 3 || each === document.body);
  const isFar = (each) => !near.contains(each);
  const before = new Set([...items().filter((each) => isFar(each) && kage.isShown(each)), ...reachable(items().filter((each) => !isFar(each)))]);
  const rollBack = model.checkpoint();
  changes.forget();
  const outcome = await kage.act(gestures.hover, entry.node);
  if (!changes.any()) return false;
  const shown = outcome.needsSite ? [] : reachable(items().filter((each) => !before.has(each)));
  if (shown.length) {
    const steps = changes.record(entry.node);
    const menu = kage.appearance.layerOf(shown[0]) ?? shown[0].parentElement;
    const at = recording.add({ node: changes.use(entry), parent: level.parent, steps, isHover: true, ...(model.isWritten(menu) && recording.placement(entry.node, menu)) });
    await level.exploreInside(at, entry, { isShown: () => true });
  }
  rollBack();
  await kage.act(gestures.unhover, entry.node);
  changes.adoptRebuilt();
  return shown.length > 0;
};
