// Leaves consent notices and --remove matches out of the copy, and undoes their scroll locks, blurs and backdrops.
// In the live page they are only hidden: a framework crashes when its nodes vanish, and a click would count as consent.

const dropped = new WeakSet();
const MOST_CLASSES = 30;

kage.isDropped = (element) => dropped.has(element) || kage.options.remove?.some((selector) => Element.prototype.matches.call(element, selector));

const force = (element, name, value) => element.style?.setProperty(name, value, "important");
const { isBare } = kage;
const isFixed = (element) => getComputedStyle(element).position === "fixed" || element.matches("dialog[open]");

function hide(element) {
  dropped.add(element);
  force(element, "display", "none");
}
kage.hideAndDrop = hide;

function isBackdrop(element) {
  if (kage.screenShare(element) < 0.9 || !isBare(element)) return false;
  const { backgroundImage, backgroundColor, zIndex, pointerEvents } = getComputedStyle(element);
  const catchesClicks = backgroundColor === "rgba(0, 0, 0, 0)" && zIndex > 0 && pointerEvents !== "none";
  // A tint that lies behind the page's words is decoration.
  const stack = document.elementsFromPoint(innerWidth / 2, innerHeight / 2);
  const isBehind = stack.slice(0, Math.max(stack.indexOf(element), 0)).some((above) => kage.textOf(above));
  return isFixed(element) && backgroundImage === "none" && !isBehind && (kage.isVeil(element) || catchesClicks);
}

// Whatever blocks the page (a scroll lock, a blur, a veil), as pairs of an element and the style that undoes it.
function obstacles(layers, isModal) {
  const { documentElement: root, body } = document;
  const isLong = Math.max(root.scrollHeight, body.scrollHeight) > innerHeight + 1;
  return [root, body, ...layers].flatMap((element) => {
    const style = getComputedStyle(element);
    const isPage = element === root || element === body;
    const isClipped = /hidden|clip/.test(style.overflowY);
    const hidesMore = isPage ? isLong : kage.screenShare(element) > 0.9 && element.scrollHeight > element.clientHeight + innerHeight / 4;
    const isVeiled = isPage && ["::before", "::after"].some((pseudo) => getComputedStyle(element, pseudo).content !== "none" && kage.isVeil(element, pseudo));
    // If the notice is only a bar, a darkened photo or a blurred spoiler is the site's own design.
    const isDimmed = isModal ? /blur|brightness|grayscale/.test(style.filter) : /blur/.test(style.filter) && kage.screenShare(element) > 0.5;
    return [
      isClipped && hidesMore && (isPage ? { overflow: "visible" } : {}),
      isPage && style.position === "fixed" && isLong && { position: "static" },
      isDimmed && { filter: "none" },
      style.pointerEvents === "none" && (isPage || !isFixed(element)) && { "pointer-events": "auto" },
      isVeiled && {},
    ].flatMap((cure) => (cure ? [[element, cure]] : []));
  });
}

// Removing the class that locked the page is best, since that undoes all of its rules at once.
function dropLockingClasses(layers, isModal) {
  let count = obstacles(layers, isModal).length;
  for (const element of [document.documentElement, document.body, ...layers]) {
    for (const name of [...element.classList].slice(-MOST_CLASSES)) {
      if (!count) return;
      if (!/cookie|consent|gdpr|modal|dialog|popup|overlay|scroll|(?<!b)lock|blocked|blur|open|disable|overflow/i.test(name)) continue;
      const before = element.getAttribute("class");
      element.classList.remove(name);
      const left = obstacles(layers, isModal).length;
      if (left < count) count = left;
      else element.setAttribute("class", before);
    }
  }
}

function release(neighbours, isModal) {
  const layers = neighbours.filter((element) => kage.isVisible(element) && kage.textOf(element));
  for (const element of layers.filter((layer) => layer.getBoundingClientRect().right > 0 && layer.getBoundingClientRect().left < innerWidth)) {
    if (isFixed(element) && !kage.screenShare(element)) continue; // a closed drawer
    element.removeAttribute("inert");
    if (element.ariaHidden === "true") element.removeAttribute("aria-hidden");
  }
  // Room kept for the scroll bar that the lock took away.
  if (document.body.style.overflow === "hidden") document.body.style.removeProperty("padding-right");
  dropLockingClasses(layers, isModal);
  for (const [element, cure] of obstacles(layers, isModal)) for (const [name, value] of Object.entries(cure)) force(element, name, value);
}

const hasOtherModal = () => kage.select("dialog:modal,[aria-modal=true]").some((modal) => kage.isVisible(modal) && kage.screenShare(modal));

function drop(elements) {
  const fresh = [...new Set(elements)].filter((element) => !dropped.has(element));
  const parts = (element) => kage.treesIn(element).flatMap((tree) => [...tree.querySelectorAll("*")]);
  const covering = fresh.filter((element) => [...kage.ancestry(element), ...parts(element)].some((each) => kage.isVisible(each) && isFixed(each)));
  const blocks = (each) => kage.isVisible(each) && (each.matches("dialog:modal,[aria-modal=true]") || (isFixed(each) && kage.screenShare(each) > 0.9));
  const isModal = covering.some((element) => [element, ...parts(element)].some(blocks));
  fresh.forEach(hide);
  if (!covering.length || hasOtherModal()) return;
  const lines = covering.flatMap(kage.ancestry).filter((element) => !element.matches("html,body"));
  const around = new Set([...lines.flatMap((element) => [...element.parentNode.children]), ...document.elementsFromPoint(innerWidth / 2, innerHeight / 2)]);
  const neighbours = [...around, ...document.querySelectorAll("main")].filter((element) => !element.matches("html,body"));
  const wrappers = lines.filter((wrapper) => kage.isVisible(wrapper) && isFixed(wrapper) && isBare(wrapper));
  const hasVeil = wrappers.some(blocks);
  wrappers.forEach(hide);
  const backdrops = neighbours.filter(isBackdrop);
  backdrops.forEach(hide);
  const isLocked = [document.documentElement, document.body].some((each) => /hidden|clip/.test(getComputedStyle(each).overflowY));
  release(neighbours, isModal || hasVeil || backdrops.length > 0 || isLocked);
}

// `words` is the text of a notice that is inside a frame.
function report(notices, words) {
  for (const notice of notices.filter((each) => !notices.some((outer) => outer !== each && outer.contains(each)))) {
    if (dropped.has(notice) || isBare(notice)) continue;
    kage.reportChange("a consent notice was left out; --keep-overlays keeps it", words || kage.textOf(notice) || notice.id);
  }
  return notices;
}

kage.dropOverlay = (layer) => drop([layer]);
kage.dropFrame = (frame, words) => drop(report(kage.consent.aroundFrame(frame), words));

function dropOverlays({ remove, keepOverlays }) {
  const roots = kage.roots();
  const words = !keepOverlays && window !== top && kage.consent.isWholeDocument() && kage.textOf(document.body);
  const chosen = remove.flatMap((selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]));
  drop([...chosen, ...(keepOverlays ? [] : report(kage.consent.find(roots)))]);
  kage.controls.warnOfUnrecorded(roots);
  return words;
}

// Also sets `kage.options`. If this frame holds nothing but a consent notice, returns its text, so that the parent drops it.
kage.removeOverlays = (options) => {
  kage.options = options;
  try {
    kage.consentWords.learn(options);
    return Boolean(document.body) && dropOverlays(options);
  } catch {
    // A page may have replaced what we rely on, and that is no reason to lose it.
    kage.warnings.add("could not be checked for overlays");
    return false;
  }
};
