// Turns live state into attributes and styles: form values, canvases, scroll positions, open dialogs.

const TOP = "z-index:2147483647";
const MODAL = "position:fixed;inset-block:0;overflow:auto;max-width:calc(100% - 2em - 6px);max-height:calc(100% - 2em - 6px)";
const UNSHOWN_VALUES = new Set(["checkbox", "radio", "file", "password", "hidden", "submit", "reset", "button", "image"]);
const scrolled = new Set();
const frameUrls = new WeakMap();

kage.onRoot((root) => kage.real.listen(root, "scroll", ({ target }) => target !== document && scrolled.add(target), true));

// Called by the crawler with the saved document of a frame, or with "" for a frame that nobody sees.
kage.setFrame = (element, url) => frameUrls.set(element, url);

const toggle = (attributes, name, on) => (on ? attributes.set(name, "") : attributes.delete(name));
const addStyle = (attributes, style) => attributes.set("style", [attributes.get("style"), style].filter(Boolean).join(";"));

function input(element, attributes) {
  if (!UNSHOWN_VALUES.has(element.type) && element.value !== element.defaultValue) attributes.set("value", element.value);
  if (element.type === "password") attributes.delete("value");
  toggle(attributes, "checked", element.checked);
  toggle(attributes, "data-kage-indeterminate", element.indeterminate);
}

// The canvas stays, so that its size and CSS rules still apply, and its picture becomes its background.
function canvas(element, attributes) {
  const picture = kage.pixels.still(element);
  if (!picture) return;
  const { backgroundImage, objectFit } = getComputedStyle(element);
  const size = { contain: "contain", cover: "cover" }[objectFit] ?? "100% 100%";
  const layers = `url("${picture}")${backgroundImage === "none" ? "" : `,${backgroundImage}`}`;
  const placing = `background-size:${size};background-position:center;background-repeat:no-repeat;background-origin:content-box`;
  addStyle(attributes, `background-image:${layers}!important;${placing};print-color-adjust:exact`);
}

function media(element, attributes) {
  toggle(attributes, "muted", element.muted);
  if (!kage.pixels.isStreamed(element)) return;
  kage.hasStreamedMedia = true;
  attributes.delete("src");
  const picture = element.localName === "video" && !element.poster && kage.pixels.still(element);
  if (picture) attributes.set("poster", picture);
}

function frame(element, attributes) {
  if (!frameUrls.has(element)) return;
  attributes.delete("srcdoc");
  attributes.set(element.localName === "object" ? "data" : "src", frameUrls.get(element));
}

const BY_TAG = {
  __proto__: null,
  input,
  canvas,
  img: kage.pictures.describe,
  source: kage.pictures.describe,
  video: media,
  audio: media,
  iframe: frame,
  frame,
  object: frame,
  embed: frame,
  option: (element, attributes) => toggle(attributes, "selected", element.selected),
  base: (_element, attributes) => attributes.delete("href"),
};

// The element that starts nearest to where a box is scrolled to. A browser can scroll to it without any script.
function scrollTarget(box) {
  const { left, top } = box.getBoundingClientRect();
  const distance = (element) => {
    const at = element.getBoundingClientRect();
    return Math.hypot(box.scrollLeft && at.left - left, box.scrollTop && at.top - top);
  };
  const inside = [...box.querySelectorAll("*")].flatMap((element) => element.assignedElements?.() ?? element);
  const flowing = inside.filter((element) => element.checkVisibility() && !/sticky|fixed/.test(getComputedStyle(element).position));
  return flowing.reduce((best, element) => (distance(element) < distance(best) ? element : best), flowing[0]);
}

kage.planScrolling = (extra) => {
  for (const box of scrolled) {
    const target = (box.scrollLeft || box.scrollTop) && scrollTarget(box);
    if (!target) continue;
    extra(target).set("style", "scroll-initial-target:nearest");
    // The sheets of a shadow root load after the first layout, which would scroll a box further out.
    if (box.getRootNode() !== document) extra(box).set("style", `overflow:${getComputedStyle(box).overflow}`);
  }
};

// Only a script can put something in the top layer, so its place and backdrop are imitated.
function backdrop(dialog) {
  const { backgroundColor, backgroundImage, backdropFilter, opacity } = getComputedStyle(dialog, "::backdrop");
  const look = `background:${backgroundImage} ${backgroundColor};backdrop-filter:${backdropFilter};opacity:${opacity}`;
  const closes = [["type", "button"], ["command", "close"], ["commandfor", dialog.id], ["aria-label", "Close"]];
  return `${kage.startTag("button", [...closes, ["data-kage-backdrop", ""], ["style", `all:initial;position:fixed;inset:0;${TOP};${look}`]])}</button>`;
}

// The last frame of a script's animation is in no CSS rule, so it is written into the style attribute.
function commitAnimations(root) {
  for (const animation of root.getAnimations()) {
    if (animation instanceof CSSAnimation || animation instanceof CSSTransition) continue;
    if (animation.effect?.getComputedTiming().endTime === Infinity) continue;
    try {
      animation.commitStyles();
    } catch {
      // Its target is a pseudo-element, or is not shown.
    }
  }
}

function nameManualSlots(root, extra) {
  [...root.querySelectorAll("slot")].forEach((slot, index) => {
    const hasText = slot.assignedNodes().some((node) => node.nodeType === Node.TEXT_NODE);
    const name = hasText ? "" : `kage-${index}`;
    extra(slot).set("name", name);
    for (const element of slot.assignedElements()) extra(element).set("slot", name);
  });
}

// Collects the state of one tree. `extra(element)` is a map of attributes to add. Returns the CSS rules that the tree needs.
kage.planState = (root, extra, prefaces) => {
  commitAnimations(root);
  if (root.slotAssignment === "manual") nameManualSlots(root, extra);
  for (const element of root.querySelectorAll(":not(:defined)")) extra(element).set("data-kage-undefined", "");
  for (const element of root.querySelectorAll(":popover-open")) {
    extra(element).set("data-kage-popover", "").set("style", `display:${getComputedStyle(element).display};${TOP}`);
  }
  const modals = [...root.querySelectorAll("dialog:modal")];
  modals.forEach((dialog, index) => {
    dialog.id ||= `kage-dialog-${index}`;
    extra(dialog).set("data-kage-modal", "").set("style", TOP);
    prefaces.set(dialog, backdrop(dialog));
  });
  if (!modals.length) return [];
  return [`:where([data-kage-modal]){${MODAL}}`, "[data-kage-backdrop]:not(:has(+dialog[open])){display:none!important}"];
};

kage.describe = (element, attributes, extra) => {
  if (attributes.has("style")) attributes.set("style", kage.stableStyle(element, attributes.get("style")));
  if (attributes.get("style")?.includes(": ;")) attributes.set("style", kage.fillLonghands(attributes.get("style"), element));
  BY_TAG[element.localName]?.(element, attributes);
  for (const [name, value] of extra ?? []) {
    if (name === "style") addStyle(attributes, value);
    else attributes.set(name, value);
  }
  const states = kage.internals.get(element)?.states;
  if (states?.size) attributes.set("data-kage-state", [...states].sort().join(" "));
  const base = kage.ownBase(element);
  if (base) attributes.set("data-kage-base", base);
};
