// A model of the copy as it was written, against which we measure what a control changes.
// An entry stands for one element or shadow root of the copy. The live node behind it may be replaced.

const MARK = "data-kage-node";
const ATOMIC = "style,link,textarea,select"; // changed only by being replaced
const UNSEEN = "script,noscript,template,meta,title,base,link:not([rel~=stylesheet])";

// A form's controls hide its properties of the same name.
const matches = Function.prototype.call.bind(Element.prototype.matches);
const entries = new Map();
const journal = [];
let lastId = 0;

function remember(node, entry) {
  const earlier = entries.get(node);
  journal.push(() => (earlier ? entries.set(node, earlier) : entries.delete(node)));
  entries.set(node, entry);
  return entry;
}

function assign(entry, name, value) {
  const earlier = entry[name];
  journal.push(() => (entry[name] = earlier));
  entry[name] = value;
}

const create = (node) => remember(node, { id: ++lastId, node });

// Elements, and the text between them as strings.
function contentOf(node) {
  const content = [];
  for (const child of node.childNodes) {
    if (child.nodeType === Node.ELEMENT_NODE && !matches(child, UNSEEN) && !kage.isDropped(child)) content.push(child);
    else if (child.nodeType !== Node.TEXT_NODE || node === document.head) continue;
    else if (typeof content.at(-1) === "string") content.push(content.pop() + child.data);
    else content.push(child.data);
  }
  return content;
}

function fill(entry) {
  entry.children = contentOf(entry.node).map((child) => (typeof child === "string" ? child : create(child)));
}

// The serialiser calls this for each element that it writes, parents first.
function note(element, attributes) {
  const entry = entries.get(element) ?? create(element);
  entry.attributes = new Map(attributes);
  attributes.set(MARK, `~${entry.id}~`);
  if (matches(element, ATOMIC)) {
    entry.sheet = kage.model.sheetText(element);
    return;
  }
  fill(entry);
  const shadow = kage.shadowOf(element);
  if (shadow) fill(remember(shadow, { id: entry.id, node: shadow, isShadow: true }));
}

// A framework rebuilds a panel when it is shown again. This points the model's entries at the new nodes.
function adopt(entry) {
  const live = contentOf(entry.node).filter((child) => typeof child !== "string");
  const strangers = live.filter((child) => !entries.has(child));
  for (const child of entry.children ?? []) {
    if (typeof child === "string" || child.node.parentNode === entry.node) continue;
    const alike = strangers.filter((stranger) => stranger.localName === child.node.localName);
    const heir = alike.find((stranger) => stranger.textContent === child.node.textContent) ?? alike[0];
    if (!heir) continue;
    strangers.splice(strangers.indexOf(heir), 1);
    const shadow = entries.get(kage.shadowOf(child.node));
    entries.set((child.node = heir), child);
    adopt(child);
    if (!shadow || !kage.shadowOf(heir)) continue;
    entries.set((shadow.node = kage.shadowOf(heir)), shadow);
    adopt(shadow);
  }
}

// Remembers what `measure` says, for each element that it is given, until the page is pressed or changes.
kage.forMoment = (measure) => {
  let [moment, known] = [];
  return (element) => {
    if (moment !== kage.moment()) [moment, known] = [kage.moment(), new Map()];
    return known.get(element) ?? known.set(element, measure(element)).get(element);
  };
};

kage.onWrite = undefined;
kage.model = {
  MARK,
  ATOMIC,
  contentOf,
  create,
  assign,
  adopt,
  of: (node) => entries.get(node),
  isWritten: (node) => Boolean(entries.get(node)?.attributes ?? entries.get(node)?.isShadow),
  start: () => (kage.onWrite = note),

  sheetText: (element) => (element.localName === "style" ? kage.sheets.describe(element, new Map()) : ""),

  // Returns a function that takes the model back to this moment.
  checkpoint() {
    const { length } = journal;
    return () => journal.splice(length).reverse().forEach((undo) => undo());
  },
};
