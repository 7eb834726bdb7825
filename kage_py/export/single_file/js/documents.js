// Writes a page into a window, and finds the place in it that a fragment names.

// A page's elements can hide the document's methods of the same name.
const { open, write, close, createTreeWalker } = Document.prototype;

const withoutFragment = (address) => address.split("#")[0];
const fragmentOf = (address) => address.slice(withoutFragment(address).length);

// Opening a document removes every listener, even those of its window. `listen` is the time to add them again.
function writePage(view, html, listen = () => {}) {
  open.call(view.document);
  listen();
  view.scrollTo({ left: 0, top: 0, behavior: "instant" });
  write.call(view.document, html);
  close.call(view.document);
}

// Every node under `root` that `kinds` selects, with those in shadow roots.
function* nodesIn(root, kinds = NodeFilter.SHOW_ELEMENT) {
  const walker = createTreeWalker.call(document, root, kinds | NodeFilter.SHOW_ELEMENT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (kinds & (1 << (node.nodeType - 1))) yield node;
    if (node.shadowRoot) yield* nodesIn(node.shadowRoot, kinds);
  }
}

// The text node and the offset in it of a place in the nodes' text, where white space is not counted.
function pointAt(nodes, texts, place) {
  let number = 0;
  while (place >= texts[number].length) place -= texts[number++].length;
  return [nodes[number], [...nodes[number].data.matchAll(/\S/g)][place].index];
}

// Selects and shows a search result's passage. Browsers follow a text directive only as they load a document.
function showPassage(view, directive) {
  const squeezed = (text = "") => text.replace(/\s/g, "");
  const parts = /^(?:([^,]*)-,)?([^,]+)(?:,-(.*))?$/.exec(directive)?.slice(1) ?? [];
  const [prefix, match, suffix] = parts.map((part) => squeezed(decodeURIComponent(part ?? "")));
  const isRead = ({ parentElement: parent }) => !parent || !Element.prototype.closest.call(parent, "head,style,nav,[hidden]");
  const nodes = [...nodesIn(view.document, NodeFilter.SHOW_TEXT)].filter(isRead);
  const texts = nodes.map((node) => squeezed(node.data));
  const found = match ? texts.join("").indexOf(prefix + match + suffix) : -1;
  if (found < 0) return;
  const [first, start] = pointAt(nodes, texts, found + prefix.length);
  const [last, end] = pointAt(nodes, texts, found + prefix.length + match.length - 1);
  const holder = first.parentElement ?? first.parentNode.host;
  for (let fold = holder; (fold = fold?.closest("details:not([open])")); ) fold.open = true;
  view.getSelection().setBaseAndExtent(first, start, last, end + 1);
  holder.scrollIntoView({ block: "center", behavior: "instant" });
  // The holder may be much higher than the window, as a long listing is.
  const range = new Range();
  range.setStart(first, start);
  range.setEnd(first, start + 1);
  view.scrollBy({ top: range.getBoundingClientRect().top - view.innerHeight / 2, behavior: "instant" });
}

function showFragment(view, fragment) {
  const [anchor, directive] = fragment.split(":~:text=");
  if (fragment === "#") view.scrollTo(0, 0);
  else if (anchor.length > 1) view.location.replace(withoutFragment(view.location.href) + anchor);
  // Later, since some browsers hold on to the anchor until the page has loaded.
  if (directive) view.addEventListener("load", () => setTimeout(showPassage, 0, view, directive));
}

Object.assign(viewer, { withoutFragment, fragmentOf, writePage, nodesIn, showFragment });
