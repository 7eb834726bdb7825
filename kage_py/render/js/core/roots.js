// Every tree of the document: itself and its shadow roots, closed ones included.

const closedRoots = new WeakMap();
const watchers = [];

kage.shadowOf = (element) => element.shadowRoot ?? closedRoots.get(element);

kage.onRoot = (watch) => {
  watchers.push(watch);
  watch(document);
};

// Also called by the crawler, for closed roots that the parser made.
kage.addRoot = (root) => {
  closedRoots.set(root.host, root);
  for (const watch of watchers) watch(root);
};

kage.after(Element.prototype, "attachShadow", (_host, _args, root) => kage.addRoot(root));

kage.roots = (root = document, found = []) => {
  found.push(root);
  for (const element of root.querySelectorAll("*")) {
    const shadow = kage.shadowOf(element);
    if (shadow) kage.roots(shadow, found);
  }
  return found;
};

kage.select = (selector) => kage.roots().flatMap((root) => [...root.querySelectorAll(selector)]);

kage.parentOf = (node) => node.parentElement ?? node.parentNode?.host ?? null;

kage.internals = new WeakMap();
kage.after(HTMLElement.prototype, "attachInternals", (host, _args, internals) => kage.internals.set(host, internals));
