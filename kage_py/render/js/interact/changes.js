// Turns what the page did in answer to a control into steps that the copy can replay.
// Markup and attribute values go into templates, where the crawler seals them like the rest of the page.

const { model } = kage;
const WRAPPERS = { "http://www.w3.org/2000/svg": "svg", "http://www.w3.org/1998/Math/MathML": "math" };
const PLACEMENT = /^(?:position|top|right|bottom|left|transform|translate|will-change|max-width|max-height)$/;
const parts = [];
const used = new Set();
const everChanged = new Set();
const restless = new Set(); // these change whatever is pressed, as a ticker does
let lastTwin = 0;
let mayConfirm = false; // the links that are being written may be the "Yes" of an action
let changed = new Set();
let latest = new Set(); // also those that `notice` passes over

const use = (entry) => used.add(entry.id) && entry.id;
const isText = (child) => typeof child === "string";

function addPart(element, written) {
  const markup = mayConfirm ? written.replaceAll("<a ", "<a data-kage-confirms ") : written;
  const wrapper = WRAPPERS[element.namespaceURI];
  parts.push(`<template data-kage-part>${wrapper ? `<${wrapper}>${markup}</${wrapper}>` : markup}</template>`);
}

// Adds an empty element that carries one set of attributes, and returns its id.
function twin(element, attributes) {
  const id = -++lastTwin;
  const tag = element.matches("html,body") ? "div" : element.localName;
  addPart(element, `${kage.startTag(tag, [...attributes, [model.MARK, `${id}`]].sort())}${tag === "br" ? "" : `</${tag}>`}`);
  return id;
}

function attributeReader() {
  const extras = new Map();
  const planned = new Set();
  const extra = (element) => extras.get(element) ?? extras.set(element, new Map()).get(element);
  return (element) => {
    const root = element.getRootNode();
    if (!planned.has(root)) kage.planState(root, extra, new Map());
    planned.add(root);
    const attributes = new Map([...element.attributes].map(({ name, value }) => [name, value]));
    kage.describe(element, attributes, extras.get(element));
    // In the copy, the reader's own click ticks the box.
    if (element.localName === "input") attributes[model.of(element).attributes.has("checked") ? "set" : "delete"]("checked", "");
    return attributes;
  };
}

function attributeStep(entry, now) {
  const before = entry.attributes;
  if (before.size === now.size && [...now].every(([name, value]) => before.get(name) === value)) return [];
  model.assign(entry, "attributes", now);
  return [{ node: use(entry), from: twin(entry.node, before), to: twin(entry.node, now) }];
}

// `touched` holds the nodes that this control added or changed, as opposed to those that earlier controls left behind.
function childrenStep(entry, touched, write) {
  const earlier = new Map(entry.children.map((child, at) => [child, at]));
  const added = [];
  let reached = -1;
  const children = model.contentOf(entry.node).flatMap((child) => {
    if (isText(child)) return child;
    const known = model.of(child);
    if (earlier.get(known) > reached && !(child.matches(model.ATOMIC) && touched.has(child))) {
      reached = earlier.get(known);
      return known;
    }
    if (!earlier.has(known) && !touched.has(child)) return [];
    added.push(model.create(child));
    addPart(child, write(child));
    return added.at(-1);
  });
  if (children.length === entry.children.length && children.every((child, at) => child === entry.children[at])) return [];
  const kept = new Set(children);
  const gone = entry.children.filter((child) => !isText(child) && !kept.has(child));
  model.assign(entry, "children", children);
  const order = children.map((child) => (isText(child) ? child : use(child)));
  return [{ node: use(entry), inShadow: entry.isShadow, order, added: added.map(use), gone: gone.map(use) }];
}

function steps(nodes) {
  const touched = new Set(nodes);
  const holders = new Set();
  for (let node of nodes) {
    if (!node.isConnected) continue;
    while (node && (!model.isWritten(node) || node.matches?.(model.ATOMIC))) {
      touched.add(node);
      node = node.parentNode ?? node.host;
    }
    if (node) holders.add(model.of(node));
  }
  const [read, write] = [attributeReader(), kage.writer()];
  // A node inside something that has just been rewritten has a new entry, so its old one is skipped.
  return [...holders].flatMap((entry) =>
    model.of(entry.node) !== entry
      ? []
      : [...(entry.isShadow ? [] : attributeStep(entry, read(entry.node))), ...childrenStep(entry, touched, write)],
  );
}

function notice(node) {
  const subject = node.nodeType === Node.ELEMENT_NODE || node.host ? node : node.parentNode;
  if (!subject || document.head?.contains(subject) || restless.has(subject)) return;
  // The copy has all the rows of such a list, and the live page only those in view.
  if (kage.gathered.size && kage.ancestry(subject.host ?? subject).some((each) => kage.gathered.has(each))) return;
  kage.changes.count++;
  changed.add(subject);
  everChanged.add(subject);
}

// Libraries keep the empty box of each closed tooltip in place, whenever the page scrolls or its layout moves.
function movesNothing({ attributeName, target }) {
  if (attributeName !== "style" || !target.style?.position || ![...target.style].every((name) => PLACEMENT.test(name))) return false;
  return !target.firstElementChild && !target.textContent && target.offsetWidth + target.offsetHeight === 0;
}

const changedElements = () => [...changed].map((node) => node.host ?? node).filter((element) => element.isConnected);
const shownTexts = (elements) => kage.appearance.of(elements.filter((each) => !each.matches("html,body"))).map(({ text, content }) => text || content);

kage.changes = {
  count: 0,

  watch() {
    kage.onMutations = (records) => {
      for (const record of records) {
        latest.add(record.target);
        if (!movesNothing(record)) [record.target, ...record.addedNodes].forEach(notice);
      }
    };
    // Showing a popover changes no attribute.
    for (const root of kage.roots()) kage.real.listen(root, "beforetoggle", ({ target }) => notice(target), true);
  },

  // The nodes that have changed since the last call.
  takeLatest() {
    const taken = [...latest];
    latest = new Set();
    return taken;
  },

  forget: () => (changed = new Set()),
  ignore: (element) => changed.delete(element),
  any: () => changed.size > 0,
  elements: changedElements,
  use,

  // The element that holds all that a press of `control` may have shown. A change also restyles the siblings after it.
  reach(control) {
    const lines = [control, ...changedElements()].filter((each) => each.isConnected).map((each) => new Set(kage.ancestry(each).slice(1)));
    return [...(lines[0] ?? [])].find((outer) => lines.every((line) => line.has(outer))) ?? document.documentElement;
  },

  markRestless: () => changed.forEach((node) => node.matches?.("html,body") || restless.add(node)),
  restless,

  showLoading: () => changedElements().some((each) => each.ariaBusy === "true") || shownTexts(changedElements()).some(kage.appearance.saysLoading),
  showText: (control) => shownTexts(changedElements().filter((each) => !each.contains(control) && !each.matches("button,a,[role=tab]"))).length > 0,

  // Adds a link that the crawler follows and rewrites like any other, and returns its id.
  link: (url) => twin(document.createElement("a"), [["href", url]]),

  // Where a press could not be undone, later steps are measured from the attributes that it left.
  acceptAttributes(elements) {
    const read = attributeReader();
    for (const element of elements) if (element.isConnected && model.of(element)?.attributes) model.assign(model.of(element), "attributes", read(element));
  },

  // The steps from the model to the page as it is, which the model then follows.
  record(control) {
    if (!control) return steps([...changed]);
    const line = new Set(kage.ancestry(control));
    // A panel that this control only uncovers may have been filled when an earlier one was pressed.
    const uncovered = (node) => node.isConnected && kage.ancestry(node instanceof ShadowRoot ? node.host : node).some((each) => changed.has(each) && !line.has(each) && kage.isVisible(each));
    return steps([...changed, ...[...everChanged].filter((node) => !changed.has(node) && uncovered(node))]);
  },

  // Like `record`. For a member, what a plain button brings up may ask to confirm an action, so its links are not followed.
  recordAfterButton(control) {
    mayConfirm = kage.options.isMember;
    const recorded = this.record(control);
    mayConfirm = false;
    return recorded;
  },

  // Style libraries add a component's rules when it first appears, and keep them for all later ones.
  recordStyles() {
    const isNews = (sheet) => (model.isWritten(sheet) ? model.of(sheet).sheet !== model.sheetText(sheet) : document.head?.contains(sheet));
    return steps(kage.select("style,link[rel~=stylesheet]").filter(isNews));
  },

  adoptRebuilt() {
    for (const node of everChanged) {
      if (!node.isConnected) everChanged.delete(node);
      else if (model.isWritten(node)) model.adopt(model.of(node));
    }
  },

  take: () => ({ parts: parts.splice(0).join(""), used: [...used] }),
};
