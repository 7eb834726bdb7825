// Helpers for boxes that scroll or clip, and for what they hold.

const SLACK = 50; // pixels of overflow that are not worth scrolling to
const LEAST_HEIGHT = 80;

const isRoot = (element) => element === document.documentElement || element === document.body;

kage.boxes = {
  isRoot,
  isLarge: (box) => box.clientHeight >= LEAST_HEIGHT,
  overflows: (box) => box.scrollHeight > box.clientHeight + SLACK,
  overflowsSideways: (box) => box.scrollWidth > box.clientWidth + SLACK,
  clips: (box) => /hidden|clip/.test(getComputedStyle(box).overflowY),
  scrolls: (box) => kage.boxes.overflows(box) && /auto|scroll/.test(getComputedStyle(box).overflowY),
};

// The nearest box, from the element up, that a reader can scroll.
kage.scrollerOf = (element) => kage.ancestry(element).find(kage.boxes.scrolls) ?? document.scrollingElement;

// Whether a script listens to this box scroll. Without one, whether any does.
kage.listensToScroll = (box) => {
  if (!box) return kage.listeners.targetsOf("scroll", "scrollend").length > 0 || kage.listensToScroll(document.scrollingElement ?? document);
  return (box === document.scrollingElement ? [window, document] : [box]).some((target) => kage.listeners.has(target, "scroll", "scrollend"));
};

const hasOwnText = (element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());

// The elements in a box that show text or a picture. The labels of a chart and the tiles of a map do not count.
kage.contentIn = (box) =>
  [box, ...box.querySelectorAll("*")].filter((each) => {
    const isContent = each.localName === "img" ? getComputedStyle(each).position !== "absolute" : each instanceof HTMLElement && hasOwnText(each);
    return isContent && each.checkVisibility();
  });

// Adds declarations to an element in the copy only, where the page's scripts cannot undo them. `markup` replaces its children.
kage.override = (element, style, markup) => {
  const earlier = kage.gathered.get(element);
  const declarations = new Set([earlier?.style, style].filter(Boolean).flatMap((each) => each.split(";")));
  kage.gathered.set(element, { markup: markup ?? earlier?.markup, style: [...declarations].join(";") });
};

// Like `kage.writer`, for markup that is put by. Its nodes will be gone, so the recorder of controls is not told of them.
kage.copier = () => {
  const write = kage.writer();
  return (node, style) => {
    const { onWrite } = kage;
    kage.onWrite = undefined;
    try {
      return write(node, style);
    } finally {
      kage.onWrite = onWrite;
    }
  };
};

// Bringing a box into view scrolls the boxes around it. Returns a function that puts them back.
kage.bringIntoView = (box) => {
  const around = kage.ancestry(box).slice(1).map((each) => [each, each.scrollLeft, each.scrollTop]);
  box.scrollIntoView({ block: "nearest", behavior: "instant" });
  return () => around.forEach(([each, left, top]) => each.scrollTo({ left, top, behavior: "instant" }));
};
