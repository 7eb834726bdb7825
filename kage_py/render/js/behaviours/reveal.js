// Sections that fade in when scrolled to often fade out again. This restores them to their most visible state.

const SAMPLED_DESCENDANTS = 30;

const isShown = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
kage.isShown = isShown;
const shownParts = (element) => [element, ...[...element.querySelectorAll("*")].slice(0, SAMPLED_DESCENDANTS)].filter(isShown).length;

kage.isInView = (element) => {
  const box = element.getBoundingClientRect();
  return box.bottom > 0 && box.top < innerHeight && box.right > 0 && box.left < innerWidth;
};

// A section that only peeps in at the lower edge has not been scrolled to yet.
kage.isAtFold = (element) => kage.isInView(element) && element.getBoundingClientRect().top > innerHeight * 0.7;

// A "back to top" button is hidden at the top on purpose.
function isPinned(element) {
  for (let each = element; each; each = kage.parentOf(each)) {
    if (getComputedStyle(each).position === "fixed" && each.clientHeight < innerHeight / 2) return true;
  }
  return false;
}

const visibility = (element) => shownParts(element) * Number(getComputedStyle(element).opacity);

// Slides that take turns in one place hide on purpose.
function hasSuccessor(element, changing) {
  const place = (each) => ["x", "y", "width"].map((side) => Math.round(each.getBoundingClientRect()[side])).join();
  const isAlike = (other) => other !== element && other.localName === element.localName && changing.has(other);
  return [...(element.parentNode?.children ?? [])].some((other) => isAlike(other) && isShown(other) && place(other) === place(element));
}

kage.Reveals = class {
  changing = new Set();
  best = new Map();

  notice(record) {
    if (record.type === "attributes") this.changing.add(record.target);
  }

  sample() {
    for (const element of this.changing) {
      if (!element.isConnected) this.changing.delete(element);
      if (!element.isConnected || element.contains(document.body) || !kage.isInView(element)) continue;
      const score = visibility(element);
      if (score > 0 && score >= (this.best.get(element)?.score ?? 0)) {
        this.best.set(element, { score, attributes: [...element.attributes].map((attribute) => attribute.cloneNode()) });
      }
    }
  }

  finish() {
    const faded = [...this.best]
      .filter(([element, { score }]) => element.checkVisibility() && (!kage.isInView(element) || kage.isAtFold(element)) && visibility(element) < score)
      .filter(([element]) => !isPinned(element) && !hasSuccessor(element, this.changing));
    for (const [element, { attributes }] of faded) {
      for (const animation of element.getAnimations()) animation.cancel();
      for (const name of element.getAttributeNames()) if (!attributes.some((each) => each.name === name)) element.removeAttribute(name);
      for (const each of attributes) if (element.getAttribute(each.name) !== each.value) element.setAttributeNode(each);
    }
  }
};
