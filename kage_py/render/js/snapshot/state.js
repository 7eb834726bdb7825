// Turns live state into attributes and styles: form values, canvases, scroll positions, open dialogs.

const TOP = "z-index:2147483647";
const MODAL = "position:fixed;inset-block:0;overflow:auto;max-width:calc(100% - 2em - 6px);max-height:calc(100% - 2em - 6px)";
const UNSHOWN_VALUES = new Set(["checkbox", "radio", "file", "password", "hidden", "submit", "reset", "button", "image"]);
const scrolled = new Set();
const frameUrls = new WeakMap();

kage.onRoot((root) => kage.real.listen(root, "scroll", ({ target }) => target !== document && scrolled.add(target), true));

// Called by the crawler with the saved document of a frame, or with "" for a frame that nobody sees.
kage.setFrame = (element, url) => frameUrls.set(element, url);

const toggle = (attributes, name, on) => (on ? attributes.set(name, attributes.get(name) ?? "") : attributes.delete(name));
const addStyle = (attributes, style) => attributes.set("style", [attributes.get("style"), style].filter(Boolean).join(";"));

function input(element, attributes) {
  if (!UNSHOWN_VALUES.has(element.type) && element.value !== element.defaultValue) attributes.set("value", element.value);
  if (element.type === "password" && attributes.has("value")) attributes.set("value", "");
  toggle(attributes, "checked", element.checked);
  toggle(attributes, "data-kage-indeterminate", element.indeterminate);
}

// A drop-down list shows its first option without being told.
function option(element, attributes) {
  const list = element.closest("select");
  const isImplied = list?.options[0] === element && !list.multiple && list.size <= 1 && !element.matches(":disabled");
  toggle(attributes, "selected", element.selected && (element.defaultSelected || !isImplied));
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
  kage.streams.describe(element, attributes);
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
  option,
  base: (_element, attributes) => attributes.delete("href"),
};

// How far an element starts from the visible corner of a box, along the axes in which the box is scrolled.
function offsetIn(box, element) {
  const [at, around] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  return { top: box.scrollTop && at.top - around.top - box.clientTop, left: box.scrollLeft && at.left - around.left - box.clientLeft };
}

// The element that starts nearest to that corner, if possible inside it. A browser can scroll to it without any script.
function scrollTarget(box) {
  const distance = (element) => {
    const { top, left } = offsetIn(box, element);
    return Math.hypot(top, left) + (Math.min(top, left) < -0.5 ? box.clientHeight : 0);
  };
  const inside = [...box.querySelectorAll("*")].flatMap((element) => element.assignedElements?.() ?? element);
  const isBox = ({ display, position }) => display !== "inline" && !/sticky|fixed/.test(position); // nothing else can be the target
  const flowing = inside.filter((element) => element.checkVisibility() && isBox(getComputedStyle(element)));
  return flowing.reduce((best, element) => (distance(element) < distance(best) ? element : best), flowing[0]);
}

kage.planScrolling = (extra) => {
  for (const box of scrolled) {
    const target = (box.scrollLeft || box.scrollTop) && scrollTarget(box);
    if (!target) continue;
    extra(target).set("style", "scroll-initial-target:nearest").set("data-kage-scrolled-to", "");
    extra(box).set("data-kage-scrolled", "");
    // The browser puts the target at the box's scroll padding, which so makes up for the rest of the distance.
    const offsets = Object.entries(offsetIn(box, target)).filter(([side]) => (side === "top" ? box.scrollTop : box.scrollLeft > 0));
    const styles = offsets.map(([side, offset]) => `scroll-padding-${side}:${Math.max(0, Math.round(offset))}px`);
    // The sheets of a shadow root load after the first layout, which would scroll a box further out.
    if (box.getRootNode() !== document) styles.push(`overflow:${getComputedStyle(box).overflow}`);
    if (styles.length) extra(box).set("style", styles.join(";"));
  }
};

// Firefox and Safari know no initial target. There the box snaps to it for a moment, and is then free to scroll.
const SNAP_AT_FIRST =
  "@supports not (scroll-initial-target:nearest){@keyframes kage-snap{from,to{scroll-snap-type:both mandatory}}" +
  "[data-kage-scrolled]{animation:kage-snap .5s}[data-kage-scrolled-to]{scroll-snap-align:start}}";

function scrollingRules(root) {
  const hasPart = (box) => (box.scrollLeft || box.scrollTop) && (box.getRootNode() === root || box.getRootNode().host?.getRootNode() === root);
  return [...scrolled].some(hasPart) ? [SNAP_AT_FIRST] : [];
}

// Only a script can put something in the top layer, so its place and backdrop are imitated.
function backdrop(dialog) {
  const { backgroundColor, backgroundImage, backdropFilter, opacity } = getComputedStyle(dialog, "::backdrop");
  const look = `background:${backgroundImage} ${backgroundColor};backdrop-filter:${backdropFilter};opacity:${opacity}`;
  const closes = [["type", "button"], ["command", "close"], ["commandfor", dialog.id], ["aria-label", "Close"]];
  return `${kage.startTag("button", [...closes, ["data-kage-backdrop", ""], ["style", `all:initial;position:fixed;inset:0;${TOP};${look}`]])}</button>`;
}

const KEYFRAME_FIELDS = new Set(["offset", "computedOffset", "easing", "composite"]);

// A pseudo-element has no style attribute, so it gets a rule.
function pseudoRule({ target, pseudoElement }, keyframes, extra, number) {
  const names = new Set(keyframes.flatMap(Object.keys).filter((name) => !KEYFRAME_FIELDS.has(name)));
  const style = getComputedStyle(target, pseudoElement);
  const dashed = [...names].map((name) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`));
  extra(target).set(`data-kage-animated-${number}`, "");
  return `[data-kage-animated-${number}]${pseudoElement}{${dashed.map((name) => `${name}:${style.getPropertyValue(name)}!important`).join(";")}}`;
}

// The last frame of a script's animation is in no CSS rule, so it is written into the style attribute. Returns rules.
function commitAnimations(root, extra) {
  const rules = [];
  for (const animation of root.getAnimations()) {
    const { effect } = animation;
    if (animation instanceof CSSAnimation || animation instanceof CSSTransition) continue;
    if (effect?.getComputedTiming().endTime === Infinity) continue;
    try {
      if (effect.pseudoElement) rules.push(pseudoRule(effect, effect.getKeyframes(), extra, rules.length));
      else animation.commitStyles();
    } catch {
      // Its target is not shown.
    }
  }
  return rules;
}

const registered = new Map(); // custom properties that a script has registered, as rules by name
kage.after(CSS, "registerProperty", (_self, [{ name, syntax = "*", inherits, initialValue }]) => {
  const initial = initialValue === undefined ? "" : `;initial-value:${initialValue}`;
  registered.set(name, `@property ${CSS.escape(name)}{syntax:${JSON.stringify(syntax)};inherits:${Boolean(inherits)}${initial}}`);
});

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
  const rules = [...(root === document ? [...registered.values()].sort() : []), ...commitAnimations(root, extra), ...kage.playerRules(root)];
  rules.push(...scrollingRules(root));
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
  if (!modals.length) return rules;
  return [...rules, `:where([data-kage-modal]){${MODAL}}`, "[data-kage-backdrop]:not(:has(+dialog[open])){display:none!important}"];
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
