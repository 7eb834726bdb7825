// Every tree of the document: itself and its shadow roots, closed ones included.

const closedRoots = new WeakMap();
const watchers = [];
let hasMadeRoots = false;
let isFlat = false; // the parsed document has been searched, and has no shadow root

kage.shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

kage.onRoot = (watch) => {
  watchers.push(watch);
  watch(document);
};

const expectRoots = () => ([hasMadeRoots, isFlat] = [true, false]);
kage.after(Element.prototype, "setHTMLUnsafe", expectRoots);
kage.after(Document, "parseHTMLUnsafe", expectRoots);

// Also called by the crawler, for closed roots that the parser made.
kage.addRoot = (root) => {
  expectRoots();
  closedRoots.set(root.host, root);
  for (const watch of watchers) watch(root);
};

kage.after(Element.prototype, "attachShadow", (_host, _args, root) => kage.addRoot(root));

function search(root, found) {
  found.push(root);
  for (const element of root.querySelectorAll("*")) {
    const shadow = kage.shadowOf(element);
    if (shadow) search(shadow, found);
  }
  return found;
}

kage.roots = (root = document) => {
  if (isFlat) return [root];
  const found = search(root, []);
  isFlat = root === document && found.length === 1 && !hasMadeRoots && document.readyState === "complete";
  return found;
};

kage.select = (selector) => kage.roots().flatMap((root) => [...root.querySelectorAll(selector)]);

// The browser keeps the document's list, which spares a long page a search at every step.
const imagesOf = kage.getter(Document, "images");
kage.imagesIn = (root) => [...(root === document ? imagesOf(root) : root.querySelectorAll("img"))];

kage.parentOf = (node) => node.parentElement ?? node.parentNode?.host ?? null;

kage.internals = new WeakMap();
kage.after(HTMLElement.prototype, "attachInternals", (host, _args, internals) => kage.internals.set(host, internals));
