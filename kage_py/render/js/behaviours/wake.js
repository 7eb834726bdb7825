// Finds what a page holds back until a reader moves the pointer or scrolls. A page that holds nothing back is left alone.

const MOVES = ["pointermove", "mouseover", "mousemove"];
const OTHER_INPUT = ["keydown", "touchstart", "touchmove", "wheel", "scroll"];
const FAINT = 0.1;
const PICTURE_URL = /\.(?:jpe?g|png|webp|avif|gif|svg)(?:[?#\s)"']|$)/i;

// One listener for several kinds of input waits for a person, not for a gesture. Returns whether there is one.
// The events are made here, since a real pointer would leave whatever lies under it in its :hover state.
kage.movePointer = () => {
  const waits = (types) => types.some((type) => MOVES.includes(type)) && types.some((type) => OTHER_INPUT.includes(type));
  if (!kage.listeners.onPage().some(waits)) return false;
  kage.wake(300);
  const at = { bubbles: true, clientX: innerWidth / 2, clientY: innerHeight / 2 };
  // Twice, as some loaders ignore the first move.
  for (const type of [...MOVES, ...MOVES]) document.documentElement.dispatchEvent(new PointerEvent(type, at));
  return true;
};

const observed = kage.listeners.observedForView;
kage.observesScrolling = () => observed.size > 0;

// Out of view on the page or in its own box, which may have opened at its end.
function isAhead(element) {
  if (!element.checkVisibility()) return false;
  const { top, bottom } = element.getBoundingClientRect();
  if (!kage.isInView(element) && bottom > 0) return true;
  const scroller = kage.scrollerOf(element);
  const box = scroller !== document.scrollingElement && scroller.getBoundingClientRect();
  return box && (bottom <= box.top || top >= box.bottom);
}

// Links are observed to prefetch them, and headings to mark them in a table of contents. Neither shows in a copy.
function mayChangeInView(element) {
  if (!element.matches("a[href],h1,h2,h3,h4,h5,h6")) return true;
  const isCounter = /^\D{0,3}0\D{0,3}$/.test(element.textContent.trim());
  return isCounter || !kage.isShown(element) || Number(getComputedStyle(element).opacity) < FAINT;
}

// Tooltips and menus are invisible too, but they are out of the flow, and a heading's anchor has no words.
function isHiddenContent(element) {
  if (kage.isShown(element) || !kage.isShown(element.parentElement)) return false;
  const words = kage.boxes.isLarge(element) ? /\S/ : /\S\s+\S/;
  const hasContent = words.test(element.textContent) || element.matches("img,:has(img)");
  return hasContent && !/absolute|fixed/.test(getComputedStyle(element).position);
}

// An <img> is judged by pictures.js, which can load it without its loader.
const namesPicture = (element) =>
  !element.matches("a,img,source") && element.getAttributeNames().some((name) => name.startsWith("data-") && PICTURE_URL.test(element.getAttribute(name)));

// The browser loads it only near the viewport, and a script then fades it in or takes its preview away.
const awaitsLoad = (image) => !image.complete && (!kage.isShown(image) || image.style.backgroundImage || image.style.filter);

// The elements out of view that may change once they are scrolled to.
kage.heldBack = () => {
  const byHandler = kage.listensToScroll() ? [...document.querySelectorAll("body *")] : [];
  return [
    ...[...observed].filter((element) => isAhead(element) && mayChangeInView(element)),
    ...byHandler.filter((element) => (isHiddenContent(element) ? kage.isAtFold(element) || isAhead(element) : namesPicture(element) && isAhead(element))),
    ...[...document.querySelectorAll("img[loading=lazy i]")].filter((image) => awaitsLoad(image) && isAhead(image)),
    ...kage.pictures.waitingForScroll(),
    ...kage.roomForRows(),
  ];
};

// Whatever gives a reason to scroll.
kage.waitingForScroll = () => [...kage.feeds(), ...kage.heldBack(), ...kage.narrowGrids(), ...kage.scriptedBoxes()];
