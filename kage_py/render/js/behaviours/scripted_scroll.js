// Turns the wheel over what may scroll only through a script. If it moves, the copy lets the browser scroll it.

const STRIDE = 0.6; // of a box, so that each view shares rows with the one before
const LEAST_MOVE = 8; // pixels
const WIDEST_SCROLLBAR = 20;
const { clips, isRoot, overflows } = kage.boxes;

const force = (element, style) => kage.override(element, style.replaceAll(/;|$/g, "!important$&"));
const translation = (element) => new DOMMatrix(getComputedStyle(element).transform).f;

// How far content has moved up between two views, each a Map from a text to the places where it stands.
function shiftBetween(before, after) {
  const votes = new Map();
  for (const [text, places] of after) {
    const earlier = before.get(text) ?? [];
    const [left, arrived] = [earlier.filter((top) => !places.includes(top)), places.filter((top) => !earlier.includes(top))];
    // A text that stands in many places says little about which went where.
    if (left.length * arrived.length > 400) continue;
    for (const from of left) for (const to of arrived) votes.set(Math.round(from - to), (votes.get(Math.round(from - to)) ?? 0) + 1 / (earlier.length * places.length));
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0] ?? 0;
}

class ScriptedBox {
  offset = 0;
  translations = new Map(); // of the elements whose attributes change
  movers = new Set();

  constructor(walk, { box, isPage, followsPage }) {
    Object.assign(this, { walk, box, isPage, followsPage, port: isRoot(box) ? innerHeight : Math.min(box.clientHeight, innerHeight) });
  }

  notice({ type, target }) {
    if (type === "attributes" && !this.translations.has(target)) this.translations.set(target, 0);
  }

  // Those that move with the content carry it, and must not stay where the script left them.
  sample() {
    for (const [element, before] of this.translations) {
      if (!element.isConnected) continue;
      this.translations.set(element, translation(element));
      if (this.shift && Math.abs(before - translation(element) - this.shift) < 2) this.movers.add(element);
    }
  }

  view() {
    const view = new Map();
    const origin = isRoot(this.box) ? 0 : this.box.getBoundingClientRect().top;
    for (const each of kage.contentIn(this.box)) {
      const text = each.src ?? each.textContent;
      (view.get(text) ?? view.set(text, []).get(text)).push(Math.round(each.getBoundingClientRect().top - origin));
    }
    return view;
  }

  turn(deltaY) {
    if (this.followsPage) return scrollBy({ top: deltaY, behavior: "instant" });
    const { left, width, top } = isRoot(this.box) ? { left: 0, width: innerWidth, top: 0 } : this.box.getBoundingClientRect();
    const [clientX, clientY] = [left + width / 2, Math.max(top, 0) + this.port / 2];
    const under = this.box.getRootNode().elementFromPoint(clientX, clientY);
    const event = new WheelEvent("wheel", { bubbles: true, cancelable: true, composed: true, view: window, clientX, clientY, deltaY, wheelDeltaY: -deltaY });
    return (this.box.contains(under) ? under : this.box).dispatchEvent(event);
  }

  // A slider ignores the wheel for a while after each turn, so a turn that does nothing is tried again.
  async *move(delta, measure, tries = this.isPage ? 2 : 1) {
    yield* this.walk.step(() => this.turn(delta));
    const result = measure();
    if (result || tries === 1) return result;
    kage.clock.pass(1000);
    return yield* this.move(delta, measure, tries - 1);
  }

  async *moveBy(delta) {
    const before = this.view();
    const measure = () => {
      const shift = shiftBetween(before, this.view());
      return Math.abs(shift) >= LEAST_MOVE ? shift : 0;
    };
    this.shift = yield* this.move(Math.round(delta), measure);
    this.offset += this.shift;
    return this.shift;
  }

  // Returns whether it moved. A slider that goes round stops once it has shown nothing new for its whole length.
  async *travel() {
    const texts = new Set();
    const length = Math.max(this.box.scrollHeight, document.scrollingElement.scrollHeight);
    for (let steps = 0, delta = this.port * STRIDE / 2, lastNews = 0; !this.walk.mustStop(steps); steps++) {
      const shift = yield* this.moveBy(delta);
      if (shift <= 0) break;
      this.walk.sample();
      const known = texts.size;
      for (const text of this.view().keys()) texts.add(text);
      if (texts.size > known) lastNews = this.offset;
      else if (this.offset - lastNews > length) break;
      if (steps === 0) delta *= Math.min(8, Math.max(1, (this.port * STRIDE) / shift));
    }
    return this.offset > 0;
  }

  async *goBack() {
    for (let steps = 0; this.offset > 0 && steps < 100; steps++) {
      const before = this.offset;
      if ((yield* this.moveBy(-Math.max(before * 8, this.port))) >= 0) break;
    }
  }

  // Returns whether it scrolls by script.
  async *restore() {
    const { walk, box } = this;
    const lists = new kage.VirtualLists(box, () => this.offset);
    const frame = isRoot(box) ? box : (kage.layersOf(box).find((each) => clips(each) && overflows(each)) ?? box);
    const styles = new Map([...box.querySelectorAll("[style]")].map((each) => [each, each.getAttribute("style")]));
    const others = walk.watchers;
    walk.watchers = [...others, lists, this];
    lists.sample();
    const hasMoved = yield* this.travel();
    const length = this.offset + this.port;
    if (hasMoved) yield* walk.awaitPictures();
    const gathered = hasMoved ? lists.finish() : [];
    walk.watchers = others;
    yield* this.goBack();
    if (this.followsPage) yield* walk.step(() => scrollTo({ top: 0, behavior: "instant" }));
    if (!hasMoved) return false;
    for (const list of gathered) this.uncover(list, length, styles);
    for (const mover of this.movers) force(mover, "transform:none");
    this.hideScrollbars();
    this.letScroll(gathered.length ? box : frame);
    return true;
  }

  // The boxes between a list and its frame were sized and clipped for one screenful.
  // They get their first `styles` back, since what the script leaves there depends on its timing.
  uncover(list, length, styles) {
    for (const each of kage.ancestry(list).filter((part) => part !== this.box && this.box.contains(part))) {
      if (styles.has(each)) each.setAttribute("style", styles.get(each));
      force(each, `overflow:visible;contain:none;min-height:${length}px;max-height:${length}px;max-width:${this.box.clientWidth}px`);
    }
  }

  hideScrollbars() {
    for (const each of this.translations.keys()) {
      const isBar = each.offsetWidth <= WIDEST_SCROLLBAR && each.offsetHeight > each.offsetWidth && !each.textContent.trim();
      if (isBar && /absolute|fixed|relative/.test(getComputedStyle(each).position) && kage.isBare(each)) force(each, "visibility:hidden");
    }
  }

  letScroll(frame) {
    if (this.followsPage) force(document.body, "height:auto");
    if (!isRoot(frame)) return force(frame, `overflow-y:auto;touch-action:auto${this.isPage ? "" : ";overflow-x:auto"}`);
    return unlockPage(kage.atCentre());
  }

  // Returns whether the wheel brings other sections to the front. The copy then has them one below the other.
  async *unstack(sections) {
    const front = () => kage.atCentre().find((each) => sections.includes(each));
    const turnsTo = (current) => () => front() !== current && front();
    const seen = new Map();
    for (let section = front(); section && !seen.has(section); section = yield* this.move(this.port, turnsTo(section))) {
      seen.set(section, { className: section.className, display: getComputedStyle(section).display, height: section.offsetHeight });
      this.walk.sample();
    }
    if (seen.size < 2) return false;
    yield* this.walk.awaitPictures();
    for (let steps = 1; steps < seen.size; steps++) yield* this.move(-this.port, turnsTo(front()));
    for (const [section, { className, display, height }] of seen) {
      section.className = className; // its content may show only while it is the current one
      force(section, `position:relative;inset:auto;transform:none;opacity:1;visibility:visible;display:${display};height:${height}px`);
    }
    const around = kage.ancestry(sections[0]).slice(1);
    for (const each of around.filter((each) => !isRoot(each))) force(each, "display:block;height:auto;bottom:auto");
    unlockPage(around);
    return true;
  }
}

// `around` holds the page's content, innermost first.
function unlockPage(around) {
  force(document.documentElement, "overflow:hidden auto");
  force(document.body, "overflow:visible");
  for (const each of around) {
    const { position, touchAction } = getComputedStyle(each);
    if (position === "fixed") force(each, "position:absolute");
    if (touchAction !== "auto") force(each, "touch-action:auto");
  }
}

// Returns whether the page as a whole scrolls by script.
kage.restoreScrolling = async function* (walk) {
  let hasMovedPage = false;
  for (const found of kage.scriptedBoxes()) {
    if (walk.mustStop(0)) break;
    const putBack = found.isPage ? undefined : kage.bringIntoView(found.box);
    const scripted = new ScriptedBox(walk, found);
    const hasMoved = (found.sections && (yield* scripted.unstack(found.sections))) || (yield* scripted.restore());
    hasMovedPage ||= Boolean(hasMoved && found.isPage);
    putBack?.();
  }
  return hasMovedPage;
};
