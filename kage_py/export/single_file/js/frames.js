// Writes pages into frames. Their `src` is about:blank, with the page's address as its fragment.
//
// A blob: URL would be simpler. But from file://, such a frame can reach neither the viewer nor the other frames.

const BLANK = "about:blank#";
const shownIn = new WeakMap(); // the address in each frame's document
let followed = {}; // by frame, where links have led it since the page was opened

const isFrame = (element) => ["iframe", "frame"].includes(element.localName);
const framesIn = (view) => [...viewer.nodesIn(view.document)].filter(isFrame);
const allFrames = (view = window) => framesIn(view).flatMap((frame) => [frame, ...(frame.contentDocument ? allFrames(frame.contentWindow) : [])]);
const keyOf = (frame) => `${frame.name} ${frame.getAttribute("src")}`;

function wantedIn(frame) {
  const source = frame.getAttribute("src") ?? "";
  return followed[keyOf(frame)] ?? (source.startsWith(BLANK) ? source.slice(BLANK.length) : undefined);
}

function isInsideItself(frame, name) {
  const outer = shownIn.get(frame.ownerDocument);
  return Boolean(outer) && (viewer.memberAt(outer) === name || isInsideItself(frame.ownerDocument.defaultView.frameElement, name));
}

async function fillFrame(frame) {
  const [address, inner] = [wantedIn(frame), frame.contentDocument];
  const before = inner && shownIn.get(inner);
  if (!inner || !address || address === before || isInsideItself(frame, viewer.memberAt(address))) return;
  shownIn.set(inner, address);
  const [view, name, fragment] = [frame.contentWindow, viewer.memberAt(address), viewer.fragmentOf(address)];
  if (before && fragment && viewer.memberAt(before) === name) return viewer.showFragment(view, fragment);
  const html = await viewer.pageFor(name, fragment);
  if (frame.contentDocument !== inner || shownIn.get(inner) !== address) return;
  viewer.writePage(view, html, () => view.addEventListener("DOMContentLoaded", () => viewer.showFragment(view, fragment)));
}

function onLoad({ target }) {
  if (isFrame(target)) fillFrame(target);
}

// Fills the frames under `root`, now and whenever a recorded control brings one up.
function watchFrames(root) {
  EventTarget.prototype.addEventListener.call(root, "load", onLoad, true);
  for (const element of viewer.nodesIn(root)) {
    if (isFrame(element)) fillFrame(element);
    element.shadowRoot?.addEventListener("load", onLoad, true);
    if (element.localName === "template" && element.content) watchFrames(element.content);
  }
}

function followInFrame(frame, address) {
  followed = { ...followed, [keyOf(frame)]: address };
  fillFrame(frame);
}

function restoreFrames(earlier = {}) {
  const isSame = JSON.stringify(earlier) === JSON.stringify(followed);
  followed = earlier;
  if (!isSame) allFrames().forEach(fillFrame);
}

const frameNamed = (name) => allFrames().find((frame) => frame.name === name);
const addressIn = (view) => shownIn.get(view.document);

Object.assign(viewer, { watchFrames, followInFrame, restoreFrames, frameNamed, addressIn, followedInFrames: () => followed });
