// Records a control that does not say what it does: "read more", a modal's button, a switch, a carousel, a pager.
// It and the controls that belong to it are a widget. We press them, and tell the widget's states apart by how they look.
// Each new state is recorded as the steps from the one before it, with the state that each control leads to from there.

const LARGEST_STAGE = 1200; // elements around a control that we look at, apart from those that it changes
const LARGEST_OUTSIDE = 500; // elements that we look at in each of those
const MOST_STATES = 300;
const FEW_STATES = 13; // more must bring more than a new heading each, or a calendar would never end
const LONGEST_LABEL = 30;
const LONGEST_MESSAGE = 80;
const FORWARD = "→";
const BACK = "←";
const MESSAGES = new Set(["alert", "status"]);
const COUNTER = /^\D{0,12}\d[\d.,]*\D{0,12}$/;

const { model, changes, controls, recording, gestures, appearance } = kage;
const recorded = [];
const knownPatterns = new Set(); // of the widgets so far: the label, and the tags and classes from the control up to the scope

const byAmount = ({ content, height }) => `${content}|${height}`;
const byLooks = ({ key }) => key;
const isStep = (key) => key === FORWARD || key === BACK;
const keyOf = ({ direction, label }) => [BACK, label, FORWARD][direction + 1];
const isInside = (element, outer) => kage.ancestry(element).includes(outer);
const isLeftOut = (element) => changes.restless.has(element) || MESSAGES.has(element.getAttribute("role"));
const gainedSince = (before, look) => appearance.compare(before.items, look.items, byAmount).gained.map(({ element }) => element);
const panelOf = (shown) => appearance.layerOf(shown.findLast((each) => each.closest("dialog,[role=dialog]")) ?? shown.at(-1));
// A copy cannot write to the clipboard, so it must not say that it has.
const saysCopied = (element) => !element.closest("a[href]") && kage.ancestry(element).slice(0, 4).some((each) => each.textContent.length < LONGEST_MESSAGE && controls.saysCopy(each.textContent));
const isGone = (elements) => elements.filter(kage.isShown).length < elements.length / 2;
const pressEscape = () => kage.act(gestures.escape, document.activeElement ?? document.body);

// Whether a look at the stage reaches the element. It enters no drawing.
function isSeenFrom(stage, element) {
  const line = kage.ancestry(element);
  return line.includes(stage) && !line.slice(1, line.indexOf(stage) + 1).some((each) => isLeftOut(each) || each.localName === "svg");
}

// The last look of one widget is often the first of the next.
const itemsOfStage = kage.forMoment((stage) => appearance.of([stage], { isLeftOut }));
const itemsIn = (stage, outside) =>
  outside.length ? appearance.of([stage, ...outside], { isLeftOut, mostIn: (root) => (root === stage ? Infinity : LARGEST_OUTSIDE) }) : itemsOfStage(stage);

// The part of the page around a control, and whatever else its presses have changed.
class Stage {
  touched = new Set();

  // A widget that repeats, as a button on each code block does, needs a large stage only the first time.
  constructor({ entry, label }) {
    this.line = kage.ancestry(entry.node);
    let pattern = label;
    this.patterns = this.line.map((each) => (pattern += ` < ${each.localName}.${each.getAttribute("class")}`));
    this.knownPattern = this.patterns.find((each) => knownPatterns.has(each));
    const repeated = this.knownPattern && this.line[this.patterns.indexOf(this.knownPattern)];
    const isSmall = (each) => each !== document.documentElement && each.getElementsByTagName("*").length <= LARGEST_STAGE;
    this.entry = model.of(repeated ?? this.line.findLast(isSmall) ?? entry.node);
  }

  // `scope` holds the control and all that its first press changed.
  noteScope(scope) {
    const isLocal = this.entry.node.contains(scope) && [...this.touched].every((each) => isInside(each, scope));
    if (isLocal && this.line.includes(scope)) knownPatterns.add(this.patterns[this.line.indexOf(scope)]);
  }

  // A press may have hidden something outside a small stage, which the look before it did not include.
  isTooSmall() {
    return Boolean(this.knownPattern) && [...this.touched].some((each) => !each.matches("html,body") && !isInside(each, this.entry.node));
  }

  look = kage.forMoment(() => {
    const { node } = this.entry;
    const touched = [...this.touched].filter((each) => each.isConnected && !isInside(node, each));
    const items = itemsIn(node, touched.filter((each) => !isSeenFrom(node, each)));
    // A class of the page's root may show something that is out of our sight.
    const rootClasses = node === document.body ? "" : `${document.documentElement.className}|${document.body.className}`;
    const heights = touched.filter((each) => each.getElementsByTagName("*").length > LARGEST_OUTSIDE).map((each) => each.offsetHeight);
    return { items, rootClasses, signature: [rootClasses, ...heights, ...items.map(byLooks)].join("\n") };
  });
}

// A button's own label and one counter may change, as with "Copy" and "Add to cart", and a reader gains nothing by it.
function isWorthKeeping(before, after, control) {
  const isLabel = (item) => control.label.length < LONGEST_LABEL && isInside(item.element, control.entry.node);
  const [was, is] = [before, after].map(({ items }) => items.filter((item) => !isLabel(item)));
  const { lost, gained } = appearance.compare(was, is, byAmount);
  const isChoice = control.direction || control.isPager || control.entry.node.matches("input,[role=switch],[role=radio],[aria-pressed]");
  if (lost.length + gained.length) return isChoice || !(gained.length === 1 && lost.length <= 1 && COUNTER.test(gained[0].text));
  const isReordered = was.some((item, at) => item.content !== is[at]?.content);
  return isReordered || before.rootClasses !== after.rootClasses || appearance.compare(was, is, byLooks).gained.length > is.length / 3;
}

class Widget {
  states = []; // each has its record, its signature, its controls, and where pressing them was seen to lead
  at = 0;
  firstTargets = new Map(); // by key
  seenContent = new Set();
  isSeries = false; // its first control exchanges content, so others may choose among the same content
  isEndless = false;

  // A deck has no first control but `turn`, the gesture of the key that shows its next slide.
  constructor(first, level, turn) {
    Object.assign(this, { first, level, turn, stage: new Stage(first) });
    this.isStepper = Boolean(first.direction) || first.isPager || first.isInRow;
  }

  // Returns whether the first control does anything that a copy can show.
  async record() {
    const { first, level } = this;
    const [before, address, rollBack] = [this.stage.look(), location.href, model.checkpoint()];
    const popup = kage.ancestry(first.entry.node).find((each) => getComputedStyle(each).position === "fixed");
    const hadTool = controls.showsTool();
    const outcome = await this.press(first);
    if (outcome.url) return !this.turn && kage.links.recordAddress(first, outcome, level.parent);
    if (level.noteIfClosed(first.entry)) return true;
    // An age gate stores the answer and loads the page again, which a copy cannot do.
    if (outcome.reloads && popup && kage.screenShare(popup) > 0.5) await this.press(first, () => kage.dropOverlay(popup));
    else if (this.needsSite(first, outcome) || (!hadTool && controls.showsTool())) return this.giveUp(first);
    const after = changes.any() ? this.stage.look() : before;
    if (outcome.copies && gainedSince(before, after).every(saysCopied)) return false;
    if (!isWorthKeeping(before, after, first)) return this.stage.isTooSmall() ? this.recordOnLargeStage() : this.recordSideEffect(outcome);

    this.addSavedState(before, after);
    this.stage.noteScope(this.scope.node);
    if (popup && !appearance.reach()(first.entry.node)) this.shareDismissal(popup);
    await this.arrive(first, after, before);
    await this.tryAll();
    this.writeMoves();
    rollBack();
    await this.goHome();
    if (location.href !== address) history.replaceState(history.state, "", address);
    changes.adoptRebuilt();
    recorded.push(this);
    return true;
  }

  async recordOnLargeStage() {
    await this.press(this.first); // which undoes a toggle
    knownPatterns.delete(this.stage.knownPattern);
    changes.forget();
    return kage.widgets.record(this.first, this.level);
  }

  async press(control, gesture = (control === this.first && this.turn) || gestures.click) {
    const { scrollX: left, scrollY: top } = window;
    const element = control.entry?.node ?? control.element;
    const outcome = await kage.act(gesture, element, { mayRead: control.isPager, isStep: this.isStepper });
    for (const each of changes.elements()) this.stage.touched.add(each);
    if (scrollY === top) return outcome;
    const scrolledTo = scrollY;
    await kage.act(() => scrollTo({ left, top }), element, { mayRead: control.isPager });
    return { ...outcome, scrolledTo };
  }

  needsSite(control, outcome) {
    return outcome.needsSite || (outcome.wasHeld && control.isPager && !changes.showText(control.element));
  }

  async giveUp(control) {
    recording.warnOfSite(control.label);
    if (changes.any()) await pressEscape();
    return false;
  }

  // For a press that changed nothing worth keeping.
  recordSideEffect({ scrolledTo, wasHeld }) {
    if (this.turn) return false;
    if (scrolledTo !== undefined) kage.links.recordPlace(this.first.entry, scrolledTo, this.level.parent);
    else if (wasHeld) recording.warnOfSite(this.first.label);
    return scrolledTo !== undefined;
  }

  // The first press shows how far the widget reaches, and so which controls it had when the page was saved.
  addSavedState(before, after) {
    const { lost, gained } = appearance.compare(before.items, after.items, byAmount);
    const changed = [...lost, ...gained].map(({ element }) => element).filter((each) => each.isConnected);
    const lines = [...changed, ...changes.elements().filter((each) => !each.matches("html,body"))].map(kage.ancestry);
    this.scope = this.first.line.slice(1).find((entry) => entry && lines.every((line) => line.includes(entry.node))) ?? model.of(document.documentElement);
    this.isSeries = this.isStepper || !gained.length || lost.some(({ content }) => !gained.some((each) => each.content === content));
    const record = { parent: this.level.parent, steps: [], states: [], byKeyboard: this.turn && true };
    this.addState(record, before, this.own(this.level.found.filter(({ line }) => line.includes(this.scope))));
  }

  // The widget's controls among `found`. Each gets a key, by which it is known again after a framework has rebuilt it.
  own(found = controls.find(this.scope.node)) {
    const { first } = this;
    const isRelated = (other) => {
      if (other.entry === first.entry || !this.isSeries) return other.entry === first.entry;
      if (!this.isStepper) return other.kind === "plain" && controls.areSiblings(first, other);
      return first.isPager ? other.isPager && other.kind === "plain" : Boolean(other.direction) || other.isInRow;
    };
    const counts = new Map();
    return found.filter((each) => /plain|declared/.test(each.kind) && isRelated(each)).map((control) => {
      const key = keyOf(control);
      counts.set(key, (counts.get(key) ?? 0) + 1);
      return { ...control, key: isStep(key) || counts.get(key) === 1 ? key : `${key} ${counts.get(key)}` };
    });
  }

  // Returns how many items no earlier state has shown.
  addState(record, { signature, items }, own) {
    const index = recording.add(record);
    this.states.push({ record, index, signature, controls: own.filter(({ entry }) => entry), leadsTo: new Map() });
    this.states[0].record.states.push(index);
    for (const { entry } of own) this.level.claim(entry);
    const { size } = this.seenContent;
    for (const { content } of items) this.seenContent.add(content);
    return this.seenContent.size - size;
  }

  keyFor(control) {
    return control.key ?? this.states[0].controls.find(({ entry }) => entry === control.entry)?.key ?? keyOf(control);
  }

  // Once a pop-up is gone, its other buttons cannot be tried. In a copy they can do no more than dismiss it too.
  shareDismissal(popup) {
    const isInReach = appearance.reach();
    const wasInside = (each) => each.kind === "plain" && !each.isLink && each.line.includes(model.of(popup)) && !isInReach(each.entry.node);
    const key = this.keyFor(this.first);
    this.states[0].controls = this.level.found.filter(wasInside).map((each) => ({ ...each, key }));
    for (const { entry } of this.states[0].controls) this.level.claim(entry);
  }

  // Notes the state that a press has led to. A new one is recorded, with the other controls that it reveals.
  async arrive(control, look, before) {
    const key = this.keyFor(control);
    const { toggle } = this.states[this.at];
    const hasClosed = toggle && toggle.entry === control.entry && isGone(toggle.opened);
    const known = hasClosed ? 0 : this.states.findIndex(({ signature }) => signature === look.signature);
    const to = known < 0 ? this.states.length : known;
    this.states[this.at].leadsTo.set(key, to);
    if (!this.firstTargets.has(key)) this.firstTargets.set(key, to);
    this.at = to;
    if (known >= 0) return;

    const record = { parent: this.states.at(-1).index, steps: this.isStepper ? changes.record(this.scope.node) : changes.recordAfterButton(this.scope.node) };
    const news = this.addState(record, look, this.own());
    this.isEndless = to >= FEW_STATES && news < 2 && record.steps.some((step) => step.order?.some((child) => typeof child === "string"));
    const opened = before && !this.isStepper ? gainedSince(before, look) : [];
    const panel = this.isSeries ? undefined : panelOf(opened);
    if (panel && !isInside(control.entry.node, panel) && model.isWritten(panel)) {
      Object.assign(record, { isPopup: true, node: changes.use(control.entry) }, recording.placement(control.entry.node, panel));
    }
    await this.exploreState(control, before, opened, record.isPopup && panel);
    changes.forget();
  }

  // Records the controls in `opened`, which the press of `control` has just shown.
  async exploreState(control, before, opened, popup) {
    const state = this.states[this.at];
    const isUndone = () => opened.length > 0 && this.stage.look().signature === before.signature;
    // A choice in a popup may close it and also change the page. A framework builds it anew when it opens again.
    const showsPopup = () => kage.isShown(popup) || kage.isShown(panelOf(gainedSince(before, this.stage.look())) ?? popup);
    const isShown = () => !isUndone() && (!popup || showsPopup());
    const coversControl = popup && kage.screenShare(popup) > 0.5;
    await this.level.exploreInside(state.index, control.entry ?? this.first.entry, { isShown, isUndone, coversControl, show: () => this.press(control) });
    if (!isShown()) this.at = 0;
    if (!this.at || !opened.length || this.stage.look().signature === state.signature) return;

    // Those controls have changed the page for good. So closing leads to no known look, and is told by `opened` alone.
    state.toggle = { entry: control.entry, opened };
    if (!isGone(opened)) return;
    for (const each of [control, ...state.controls.filter(({ entry }) => entry === control.entry)]) state.leadsTo.set(this.keyFor(each), 0);
    this.at = 0;
  }

  // Presses a control for as long as that leads somewhere new. Returns false if the widget cannot go on.
  async follow(key) {
    while (!this.states[this.at].leadsTo.has(key) && !this.isEndless) {
      const control = key === FORWARD && this.turn ? this.first : this.own().find((each) => each.key === key);
      if (!control) break;
      if (this.states.length > MOST_STATES || !recording.hasTime()) {
        recording.warnOfLimit();
        return false;
      }
      const outcome = await this.press(control);
      if (outcome.url) return Boolean(control.entry?.attributes) && kage.links.recordAddress(control, outcome, this.states[this.at].index);
      if (this.needsSite(control, outcome)) return this.giveUp(control);
      await this.arrive(control, this.stage.look());
      if (control.isInRow && !isStep(key)) break; // a dot always leads to the same slide
    }
    return true;
  }

  async tryAll() {
    const tried = new Set();
    const isUnknown = ({ key }) => !tried.has(key) && this.target(this.at, key) === undefined;
    for (let key = this.keyFor(this.first); key !== undefined; key = this.own().find(isUnknown)?.key) {
      tried.add(key);
      if (!(await this.follow(key))) return;
    }
  }

  // Where a control leads from a state. What was not tried follows from the "next" button, or from another state.
  target(at, key) {
    const { leadsTo } = this.states[at];
    if (leadsTo.has(key)) return leadsTo.get(key);
    if (isStep(key)) {
      const from = this.states.findIndex((state, each) => each !== at && state.leadsTo.get(key === BACK ? FORWARD : BACK) === at);
      return from < 0 ? undefined : from;
    }
    const isPageNumber = this.first.isPager && this.firstTargets.has(FORWARD) && /^\d+$/.test(key);
    return this.firstTargets.get(key) ?? (isPageNumber ? this.pages()[key - 1] : undefined);
  }

  // The states in the order of the "next" button.
  pages() {
    const pages = new Set([0]);
    for (const at of pages) pages.add(this.states[at].leadsTo.get(FORWARD) ?? at);
    return [...pages];
  }

  writeMoves() {
    this.states.forEach(({ record, controls: own }, at) => {
      const moves = own.map(({ key, entry }) => [entry, this.target(at, key)]).filter(([, to]) => to !== undefined && to !== at);
      record.moves = Object.fromEntries(moves.map(([entry, to]) => [changes.use(entry), to]));
      if (this.turn) Object.assign(record, { forward: this.target(at, FORWARD) ?? at, back: this.target(at, BACK) ?? at });
    });
  }

  // Takes the live page back to the saved state, for the controls that come after.
  async goHome() {
    while (this.at && recording.hasTime()) {
      const ways = this.own().map((control) => [this.target(this.at, control.key) ?? Infinity, control]);
      const [to, control] = ways.sort(([a], [b]) => a - b)[0] ?? [Infinity];
      if (to >= this.at) break;
      await this.press(control);
      this.at = to;
    }
    if (this.states[this.at].record.isPopup) await pressEscape();
    if (this.at) changes.acceptAttributes(this.stage.touched);
  }
}

kage.widgets = {
  record: (control, level) => new Widget(control, level).record(),

  // A deck fills the window, and is turned by keyboard.
  async recordDeck(level) {
    if (document.documentElement.scrollHeight > innerHeight || !kage.listeners.onPage().flat().includes("keydown")) return;
    const page = { ...controls.describe(document.body, "plain"), direction: 1, isPager: false };
    for (const turn of [gestures.pageDown, gestures.arrowRight]) {
      changes.forget();
      if (await new Widget(page, level, turn).record()) return;
    }
  },

  // The widgets that move any of these elements, each as the entries of its controls.
  movers: (elements) => recorded.filter(({ stage }) => elements.some((each) => stage.touched.has(each))).map(({ states }) => states[0].controls.map(({ entry }) => entry)),
};
