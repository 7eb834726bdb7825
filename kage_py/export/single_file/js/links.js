// Follows links and search forms that lead to members. A link that this misses still works, but loads the pack anew.

const attribute = (element, name) => Element.prototype.getAttribute.call(element, name);

// The window in which a link opens, or undefined for a new one.
function targetOf(link, view) {
  const base = Document.prototype.querySelector.call(view.document, "base[target]");
  const name = attribute(link, "target") ?? base?.target ?? "";
  const special = { "": view, _self: view, _top: window, _parent: view === window ? view : view.parent };
  return Object.hasOwn(special, name.toLowerCase()) ? special[name.toLowerCase()] : viewer.frameNamed(name)?.contentWindow;
}

// A frame's document has the address of the page around it, so its own anchors need the real one.
function addressOf(link, view) {
  const href = attribute(link, "href") ?? attribute(link, "xlink:href") ?? "";
  const own = href.startsWith("#") && viewer.addressIn(view);
  return own ? viewer.withoutFragment(own) + href : href;
}

async function download(name, suggested) {
  const link = document.createElementNS("http://www.w3.org/1999/xhtml", "a");
  Object.assign(link, { href: await viewer.urlOf(name), download: suggested || viewer.baseName(name) }).click();
}

function onClick(event) {
  const link = event.composedPath().find((each) => ["a", "area"].includes(each.localName));
  if (!link || event.defaultPrevented) return;
  viewer.savePlace();
  const address = addressOf(link, event.currentTarget);
  if (!viewer.isInside(address)) return;
  const [name, target] = [viewer.memberAt(address), targetOf(link, event.currentTarget)];
  const isDownload = viewer.typeOf(name) && (link.hasAttribute("download") || event.altKey || !viewer.canShow(name));
  if (!isDownload && (!target || event.ctrlKey || event.metaKey || event.shiftKey)) return;
  event.preventDefault();
  if (isDownload) download(name, attribute(link, "download"));
  else if (target === window) viewer.go(address);
  else viewer.goInFrame(target.frameElement, address);
}

// Only the search boxes have forms that lead into the pack. The policy stops all others.
function onSubmit(event) {
  const action = attribute(event.target, "action") ?? "";
  if (!viewer.isInside(action)) return;
  event.preventDefault();
  const [address, field = "q"] = action.split("#");
  const query = new FormData(event.target).get(decodeURIComponent(field));
  viewer.go(query ? `${address}&${new URLSearchParams({ q: query })}` : address);
}

// A submit event does not leave its shadow root.
function watchShadowRoots(event) {
  for (const each of event.composedPath()) if (each.nodeType === Node.DOCUMENT_FRAGMENT_NODE) each.addEventListener("submit", onSubmit);
}

// attach.js sends the links of a picture that cannot reach the viewer.
function onMessage({ data }) {
  if (typeof data?.kageLink === "string" && viewer.isInside(data.kageLink)) viewer.go(data.kageLink);
}

// `view` is the window of a page or of one of its frames.
viewer.attach = (view) => {
  view.addEventListener("click", onClick);
  view.addEventListener("submit", onSubmit);
  view.addEventListener("message", onMessage);
  view.addEventListener("DOMContentLoaded", () => viewer.watchFrames(view.document));
  for (const type of ["click", "keydown"]) view.addEventListener(type, watchShadowRoots, true);
};
