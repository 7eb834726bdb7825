// Decides whether a reader can get to see a piece of text. It is evaluated together with observe.js.
//
// A "reach" is the rectangle that the reader can bring into view by scrolling, in the window's coordinates.

const FAINT = 0.1;
const AXES = [
  { start: "left", end: "right", overflow: "overflowX", offset: "scrollLeft", size: "scrollWidth", port: "clientWidth" },
  { start: "top", end: "bottom", overflow: "overflowY", offset: "scrollTop", size: "scrollHeight", port: "clientHeight" },
];
const EVERYWHERE = { left: -Infinity, top: -Infinity, right: Infinity, bottom: Infinity };
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };
const IGNORES_OVERFLOW = /^(?:inline|contents|table-(?:row|header|footer).*)$/;

// A form's controls hide its properties of the same name.
const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);
const windowBox = () => ({ left: 0, top: 0, right: innerWidth, bottom: innerHeight });
const areaOf = ({ left, top, right, bottom }) => Math.max(right - left, 0) * Math.max(bottom - top, 0);
const overlap = (a, b) => ({
  left: Math.max(a.left, b.left),
  top: Math.max(a.top, b.top),
  right: Math.min(a.right, b.right),
  bottom: Math.min(a.bottom, b.bottom),
});

// Right-to-left text and reversed flex boxes start at the far end, and scroll to negative offsets.
function scrollsBackwards(style, axis) {
  const isReversed = (direction) => style.display.endsWith("flex") && style.flexDirection === `${direction}-reverse`;
  return axis.start === "top" ? isReversed("column") : (style.direction === "rtl" || style.writingMode.endsWith("-rl")) !== isReversed("row");
}

// What is left of `reach` for the content of a box: less where the box clips, and more where it scrolls.
function reachInside(element, box, reach, overflows, style) {
  const inside = { ...reach };
  for (const axis of AXES.filter((each) => overflows[each.overflow] !== "visible")) {
    const [start, end] = [Math.max(reach[axis.start], box[axis.start]), Math.min(reach[axis.end], box[axis.end])];
    const scrolls = end > start && /auto|scroll/.test(overflows[axis.overflow]);
    const travel = scrolls ? element[axis.size] - element[axis.port] : 0;
    const behind = scrolls ? element[axis.offset] + (scrollsBackwards(style, axis) ? travel : 0) : 0;
    inside[axis.start] = start - behind;
    inside[axis.end] = end - behind + travel;
  }
  return inside;
}

// The bounds of the shapes that pages hide things with. Any other shape is taken to hide nothing.
function clipPathBounds(clipPath, box) {
  const [, shape, values] = /^(inset|polygon|circle|ellipse)\(([^()]*)\)/.exec(clipPath) ?? [];
  const lengths = values?.split(" round ")[0].match(/-?[\d.]+(?:px|%)/g) ?? [];
  const pixels = (length, whole) => parseFloat(length) * (length.endsWith("%") ? whole / 100 : 1);
  const [x, y] = [(length) => pixels(length, box.width), (length) => pixels(length, box.height)];
  if (shape === "inset") {
    const [top, right = top, bottom = top, left = right] = lengths;
    return { left: box.left + x(left), top: box.top + y(top), right: box.right - x(right), bottom: box.bottom - y(bottom) };
  }
  if (shape === "polygon") {
    const xs = lengths.filter((_, at) => at % 2 === 0).map((length) => box.left + x(length));
    const ys = lengths.filter((_, at) => at % 2 === 1).map((length) => box.top + y(length));
    return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
  }
  return shape && parseFloat(values) === 0 ? NOWHERE : EVERYWHERE;
}

function clipBounds({ clip, position }, box) {
  const sides = /absolute|fixed/.test(position) && /^rect\((.*)\)$/.exec(clip)?.[1].split(",").map(parseFloat);
  if (!sides || sides.some(Number.isNaN)) return EVERYWHERE;
  const [top, right, bottom, left] = sides;
  return { left: box.left + left, top: box.top + top, right: box.left + right, bottom: box.top + bottom };
}

const holdsFixed = (style) =>
  ["transform", "translate", "scale", "rotate", "perspective", "filter", "backdropFilter"].some((name) => style[name] !== "none") ||
  /transform/.test(style.willChange) ||
  /paint|layout|strict|content/.test(style.contain);

// The element whose `overflow` applies to the window instead of itself.
function overflowOwner() {
  const { documentElement: root, body } = document;
  return body && getComputedStyle(root).overflow === "visible" ? body : root;
}

// What the ancestors of an element do to it: they fade it, and leave it a reach that depends on how it is positioned.
class Surroundings {
  opacity = 1;
  isPinned = false; // in a bar or button that stays in the window, such as "back to top"

  static ofPage() {
    const owner = overflowOwner();
    const style = getComputedStyle(owner);
    const overflows = Object.fromEntries(AXES.map(({ overflow }) => [overflow, style[overflow].replace("visible", "auto")]));
    const scroller = document.scrollingElement ?? document.documentElement;
    const page = reachInside(scroller, windowBox(), EVERYWHERE, overflows, getComputedStyle(document.body ?? owner));
    return Object.assign(new Surroundings(), { owner, page, flow: page, absolute: page, fixed: windowBox() });
  }

  // The surroundings of the element's content.
  enter(element, style) {
    const inner = Object.assign(new Surroundings(), this);
    if (style.display === "contents") return inner;
    const { position, clipPath } = style;
    inner.opacity *= Number(style.opacity);
    inner.isPinned ||= /fixed|sticky/.test(position) && boxOf(element).height < innerHeight / 2;
    const isOutOfFlow = position === "absolute" || position === "fixed";
    if (isOutOfFlow) inner.flow = this[position];
    if (isOutOfFlow && Element.prototype.matches.call(element, ":modal,:popover-open")) inner.flow = position === "fixed" ? windowBox() : this.page;
    if (clipPath !== "none" || style.clip !== "auto") {
      const bounds = overlap(clipPathBounds(clipPath, boxOf(element)), clipBounds(style, boxOf(element)));
      for (const name of ["flow", "absolute", "fixed"]) inner[name] = overlap(inner[name], bounds);
    }
    if (style.overflow !== "visible" && element !== this.owner && !IGNORES_OVERFLOW.test(style.display)) {
      inner.flow = reachInside(element, boxOf(element), inner.flow, style, style);
    }
    // Such a box has its real size only once it is near the window.
    if (style.contentVisibility === "auto") inner.flow = { ...inner.flow, top: -Infinity, bottom: Infinity };
    if (holdsFixed(style)) inner.absolute = inner.fixed = inner.flow;
    else if (position !== "static") inner.absolute = inner.flow;
    return inner;
  }

  // The share of these rectangles that is within reach.
  shareInReach(rectangles) {
    const sum = (measure) => rectangles.reduce((total, each) => total + measure(each), 0);
    return sum((each) => areaOf(overlap(each, this.flow))) / sum(areaOf) || 0;
  }

  // Why text in these rectangles cannot be seen, or "" if it can. The words are those of `Concealment` in observation.py.
  concealment(rectangles, style) {
    if (this.opacity < FAINT) return "transparent";
    if (style.visibility !== "visible") return "hidden";
    if (this.shareInReach(rectangles) >= 0.5) return "";
    return rectangles.some((each) => areaOf(each) && !areaOf(overlap(each, this.page)) && (each.right <= 0 || each.bottom <= 0)) ? "off the page" : "cut off";
  }
}

// An opaque box that is fixed over the height of the window, such as a sidebar that should have folded away.
const isCover = (element, style) => style.position === "fixed" && style.backgroundColor.startsWith("rgb(") && boxOf(element).height > innerHeight * 0.9;

// Whether one of `covers` lies on the text. That can be asked only of what is in the window.
function isCovered(holder, box, covers) {
  const [x, y] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
  const isOver = (cover) => !cover.contains(holder) && areaOf(overlap(overlap(boxOf(cover), box), windowBox()));
  const stack = covers.some(isOver) ? document.elementsFromPoint(x, y) : [];
  return stack.slice(0, Math.max(stack.indexOf(holder), 0)).some((above) => covers.includes(above) && isOver(above));
}

Object.assign(kage, { Surroundings, boxOf, isCover, isCovered });
