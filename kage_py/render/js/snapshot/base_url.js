// A page can change its URL with pushState. References that it had loaded by then must resolve against the old one.

const LOADERS = "[src],[srcset],[poster],[data],[background],[style*='url('],style,link,image,use";
const earlierBases = new WeakMap();
let linkBase;
kage.onNewPage(() => (linkBase = undefined));

const folder = (url) => url.replace(/[?#].*/, "").replace(/[^/]*$/, "");

for (const name of ["pushState", "replaceState"]) {
  kage.before(History.prototype, name, (_history, [, , url]) => {
    const base = document.baseURI;
    if (!url || folder(URL.parse(url, base)?.href ?? base) === folder(base)) return;
    for (const element of kage.select(LOADERS)) {
      if (earlierBases.get(element)?.source !== sourceOf(element)) earlierBases.set(element, { base, source: sourceOf(element) });
    }
  });
}

const sourceOf = (element) => ["src", "srcset", "href"].map((name) => element.getAttribute(name)).join();

// Links resolve against the URL that the page had before scrolling, which may change it.
kage.fixLinkBase = () => (linkBase = document.baseURI);
kage.base = () => linkBase ?? document.baseURI;

// The base of an element's references, where that is not `kage.base()`.
kage.ownBase = (element) => {
  const earlier = earlierBases.get(element);
  if (!earlier && kage.base() === document.baseURI) return undefined;
  if (!element.matches(LOADERS)) return undefined;
  const base = earlier?.source === sourceOf(element) ? earlier.base : document.baseURI;
  return folder(base) === folder(kage.base()) ? undefined : base;
};
