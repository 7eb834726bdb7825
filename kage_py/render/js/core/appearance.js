// What a reader can see of a part of the page, as a list of its texts and pictures. Two lists show what has changed.

const MOST_ELEMENTS = 3000;
const SLIVER = 2; // pixels
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
const LOADING = /\b(?:loading|please wait)\b|^\S+( \S+)?(?:…|\.\.\.)$/i;

const { rectOf } = kage;
const firstChildOf = kage.getter(Node, "firstChild");
const nextSiblingOf = kage.getter(Node, "nextSibling");
const overlap = (a, b) => ({ left: Math.max(a.left, b.left), top: Math.max(a.top, b.top), right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom) });
const SEEN = { opacityProperty: true, visibilityProperty: true };
const isEmpty = ({ left, top, right, bottom }) => right - left < SLIVER || bottom - top < SLIVER;

// Knows which part of each element is cut off. It is valid until the page changes.
class Clipping {
  #inside = new Map();
  scrollX = scrollX;
  #page = { left: -scrollX, top: -scrollY, right: Math.max(innerWidth, document.documentElement.scrollWidth - scrollX), bottom: Infinity };

  visiblePart(element, style = getComputedStyle(element)) {
    const { left, top, right, bottom } = rectOf(element);
    const least = element.localName === "img" ? 2 * SLIVER : 0; // a lazy picture may have no size yet
    return overlap({ left, top, right: Math.max(right, left + least), bottom: Math.max(bottom, top + least) }, this.#around(element, style));
  }

  #around(element, { position }) {
    if (position === "fixed") return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
    const parent = (position === "absolute" && element.offsetParent) || element.assignedSlot || kage.parentOf(element);
    if (!parent || parent === document.body || parent === document.documentElement) return this.#page;
    if (!this.#inside.has(parent)) this.#inside.set(parent, this.#within(parent));
    return this.#inside.get(parent);
  }

  // All that is in a box which scrolls can be seen.
  #within(element) {
    const style = getComputedStyle(element);
    const around = this.#around(element, style);
    if (style.overflow === "visible" || /^(inline|contents)$/.test(style.display)) return around;
    const own = overlap(rectOf(element), around);
    const limit = (overflow) => (overflow === "visible" ? around : /hidden|clip/.test(overflow) ? own : EVERYWHERE);
    const [across, down] = [limit(style.overflowX), limit(style.overflowY)];
    return isEmpty(own) ? NOWHERE : { left: across.left, right: across.right, top: down.top, bottom: down.bottom };
  }
}

function pictureOf(element, name) {
  if (name === "svg") return `${element.childElementCount} ${element.firstElementChild?.outerHTML.slice(0, 80)}`;
  const isPicture = name === "img" || name === "video" || name === "iframe" || name === "canvas";
  return isPicture ? `${name} ${element.getAttribute("src") ?? element.getAttribute("srcset")}` : element.hasAttribute("style") && element.style?.backgroundImage;
}

// `content` is the same wherever the item is, and `key` only if it also looks the same.
function describe(element, text, content, isInControl, clipping) {
  const style = getComputedStyle(element);
  const part = clipping.visiblePart(element, style);
  if (isEmpty(part)) return undefined;
  const height = text ? Math.round((part.bottom - part.top) / 20) : 0;
  const colour = isInControl ? "" : style.color; // theirs changes with the focus
  return { element, text, content, height, key: `${content}|${height}|${Math.round((part.left + clipping.scrollX) / 10)}|${colour}` };
}

// Adds the child elements of `parent` to `children`, and returns the text between them.
function readChildren(parent, children) {
  let text = "";
  for (let node = firstChildOf(parent); node; node = nextSiblingOf(node)) {
    const type = node.nodeType;
    if (type === Node.TEXT_NODE) text += node.data;
    else if (type === Node.ELEMENT_NODE) children.push(node);
  }
  return text;
}

const without = (items, others, name) => {
  const known = new Set(others.map(name));
  return items.filter((item) => !known.has(name(item)));
};

kage.appearance = {
  // The items that can be seen in and below `roots`, in document order. `mostIn` limits the elements of one root.
  of(roots, { isLeftOut = () => false, mostIn = () => MOST_ELEMENTS } = {}) {
    const [items, visited, clipping] = [[], new Set(), new Clipping()];
    let limit;
    const visit = (element, isInControl) => {
      if (visited.size > limit || visited.has(element) || isLeftOut(element)) return;
      visited.add(element);
      const isSeen = element.checkVisibility(SEEN);
      if (!isSeen && !element.checkVisibility() && getComputedStyle(element).display !== "contents") return;
      const [name, shadow, children] = [element.localName, kage.shadowOf(element), []];
      const text = name === "svg" ? "" : (readChildren(element, children) + (shadow ? readChildren(shadow, children) : "")).trim();
      const content = isSeen && (text || pictureOf(element, name));
      const isControl = isInControl || name === "a" || name === "button";
      const item = content && describe(element, text, content, isControl, clipping);
      if (item) items.push(item);
      for (const child of children) visit(child, isControl);
    };
    for (const root of roots) {
      limit = Math.min(visited.size + mostIn(root), MOST_ELEMENTS);
      visit(root, Boolean(root.closest("a,button")));
    }
    return items;
  },

  // `name` says which items count as the same.
  compare: (before, after, name) => ({ lost: without(before, after, name), gained: without(after, before, name) }),

  // Returns a test of whether an element is somewhere that a reader can look. It may be transparent until pointed at.
  reach() {
    const clipping = new Clipping();
    return (element) => {
      if (!element.isConnected || !kage.isVisible(element)) return false;
      const { width, height } = rectOf(element);
      return width < SLIVER || height < SLIVER ? element.childElementCount > 0 : !isEmpty(clipping.visiblePart(element));
    };
  },

  saysLoading: (text) => text.length < 80 && LOADING.test(text),

  // The box that holds the element above the page, as a dialog or a menu does.
  layerOf: (element) => kage.ancestry(element).find((each) => /fixed|absolute/.test(getComputedStyle(each).position)),
};
