// Finds boxes whose scroll listener may load more at the end. Such a listener has to ask how tall its box is.

const FEWEST_ITEMS = 5;

const measured = new WeakSet();
let isProbing = false;
// The options arrive when our own scripts set to work, and those measure too.
const isPageAtWork = () => isProbing || !("wake" in kage.options);
const note = (box) => isPageAtWork() && measured.add(kage.boxes.isRoot(box) ? document.scrollingElement : box);
const heightOf = kage.onAccess(Element.prototype, "scrollHeight", "get", note);
kage.onAccess(HTMLElement.prototype, "offsetHeight", "get", (box) => kage.boxes.isRoot(box) && note(box));

// Whether a run of like items takes up half of the box.
function holdsItems(box) {
  const kind = (item) => `${item.localName} ${item.classList[0]}`;
  return [box, ...box.querySelectorAll(`:has(> :nth-child(${FEWEST_ITEMS}))`)].some((list) => {
    const items = [...list.children].filter((item) => item.localName !== "script");
    const alike = items.filter((item) => kind(item) === kind(items[items.length >> 1]));
    if (alike.length < Math.max(FEWEST_ITEMS, items.length * 0.8)) return false;
    return alike.at(-1).getBoundingClientRect().bottom - alike[0].getBoundingClientRect().top > heightOf(box) / 2;
  });
}

// An event with no movement behind it shows what the listener asks. One that puts its work off gets the benefit of the doubt.
function measuresOnScroll(box) {
  const isPage = box === document.scrollingElement;
  isProbing = true;
  (isPage ? document : box).dispatchEvent(new Event("scroll", { bubbles: isPage }));
  isProbing = false;
  return measured.has(box) || kage.clock.hasWork();
}

function findFeeds() {
  const boxes = [document.scrollingElement, ...kage.listeners.targetsOf("scroll").filter((each) => each instanceof Element && each.isConnected)];
  const long = [...new Set(boxes)].filter((box) => box && kage.listensToScroll(box) && heightOf(box) > box.clientHeight && kage.boxes.isLarge(box));
  return long.filter((box) => measured.has(box) || (holdsItems(box) && measuresOnScroll(box)));
}

let feeds;
kage.onNewPage(() => (feeds = undefined));
kage.feeds = () => (feeds ??= findFeeds());
