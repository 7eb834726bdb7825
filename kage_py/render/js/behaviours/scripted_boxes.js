// Finds pages and boxes that may scroll only through a script. scripted_scroll.js tries them out.

const WHEEL = ["wheel", "mousewheel"];
const FEWEST_LINES = 5;
const { clips, isLarge, isRoot, overflows, scrolls } = kage.boxes;

const edgesOf = (box) => (isRoot(box) ? { top: 0, bottom: innerHeight } : box.getBoundingClientRect());
const isFixed = (element) => getComputedStyle(element).position === "fixed";

// Content lies past its lower edge, or lines fill it down to there. A map that zooms has neither.
function mayHoldMore(box) {
  const { top, bottom } = edgesOf(box);
  const isSmallFrame = (each) => !isRoot(each) && each.offsetHeight < (bottom - top) * 0.7 && (clips(each) || scrolls(each));
  const isOwn = (each) => !isRoot(box) || !kage.ancestry(each).some(isSmallFrame);
  const places = kage.contentIn(box).filter(isOwn).map((each) => each.getBoundingClientRect());
  if (places.some((place) => place.bottom > bottom + 2)) return true;
  return !isRoot(box) && new Set(places.map((place) => place.top)).size >= FEWEST_LINES && places.some((place) => place.bottom + 3 * place.height > bottom);
}

// The parts of a box that are nearly as large as it is, itself first.
kage.layersOf = (box) => [box, ...box.querySelectorAll("*")].filter((each) => each.clientHeight >= box.clientHeight / 2 && each.clientWidth >= box.clientWidth / 2);

// What lies in the middle of the screen, and its ancestors.
kage.atCentre = () => kage.ancestry(document.elementFromPoint(innerWidth / 2, innerHeight / 2));

// Sections that each fill the screen, and lie on top of one another.
function stackedSections(centre) {
  const isLayer = (each) => /absolute|fixed/.test(getComputedStyle(each).position) && each.textContent.trim();
  for (const front of centre.filter((each) => kage.screenShare(each) > 0.8 && isLayer(each) && !isRoot(each))) {
    const sections = [...front.parentNode.children].filter((each) => each.localName === front.localName && isLayer(each));
    if (sections.length > 1) return sections;
  }
  return undefined;
}

function scriptedPage() {
  const page = document.scrollingElement;
  if (!page || !document.body) return [];
  const centre = kage.atCentre();
  const large = centre.filter((each) => !isRoot(each) && kage.screenShare(each) > 0.5);
  if (large.some(scrolls)) return [];
  const frame = large.findLast((each) => clips(each) && overflows(each));
  if (overflows(page) && ![document.documentElement, document.body].some(clips)) {
    // The page scrolls, but only an empty body does. A script moves the fixed content to match.
    const holdsPage = (each) => each.scrollHeight > Math.max(page.scrollHeight / 2, innerHeight) && each.innerText?.length > document.body.innerText.length / 2;
    const follows = large.some((each) => isFixed(each) && holdsPage(each));
    return follows ? [{ box: frame ?? document.documentElement, isPage: true, followsPage: true }] : [];
  }
  if (![window, document, ...centre].some((each) => kage.listeners.has(each, ...WHEEL))) return [];
  const box = frame ?? document.documentElement;
  const sections = stackedSections(centre);
  return sections || mayHoldMore(box) ? [{ box, isPage: true, sections }] : [];
}

function scriptedBox(listener) {
  if (!(listener instanceof HTMLElement) || isRoot(listener) || !isLarge(listener) || listener.clientHeight > innerHeight * 2) return [];
  const layers = kage.layersOf(listener);
  const box = layers.find(clips);
  return box && !layers.some(scrolls) && mayHoldMore(box) ? [box] : [];
}

kage.scriptedBoxes = () => {
  const page = scriptedPage();
  const boxes = [...new Set(kage.listeners.targetsOf(...WHEEL).flatMap(scriptedBox))];
  const outermost = boxes.filter((box) => box !== page[0]?.box && !boxes.some((other) => other !== box && other.contains(box)));
  return [...page, ...outermost.map((box) => ({ box }))];
};
