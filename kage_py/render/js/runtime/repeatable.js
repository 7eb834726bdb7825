// Removes what would make two copies of an unchanged page differ: random numbers, and the order of reports, tags and styles.

// Random numbers end up in ids. Those of getRandomValues stay random, since they also make keys.
// The seed leaves out the host, so that a staging site gets the same ids as the real one.
let seed;
kage.seedRandom = ({ pathname, search, hash }) => {
  const place = pathname.replace(/\/index\.html$/, "/") + search + hash;
  seed = [...place].reduce((sum, character) => Math.imul(sum, 31) + character.codePointAt(0), 1);
  kage.hasUsedRandom = false;
};
kage.seedRandom(location);
const random = () => {
  kage.hasUsedRandom = true;
  seed = (seed + 0x9e3779b9) | 0;
  const mixed = Math.imul(seed ^ (seed >>> 16), 0x21f0aaad);
  const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
  return ((again ^ (again >>> 15)) >>> 0) / 2 ** 32;
};
Math.random = random;
if (Crypto.prototype.randomUUID) {
  const digit = (mark) => Math.floor(mark === "y" ? 8 + random() * 4 : random() * 16).toString(16);
  Crypto.prototype.randomUUID = () => "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit);
}

// What getRandomValues gave, so that the crawler can tell which ids were made from it. Nothing of it is saved.
const MOST_BYTES = 32768;
const LARGEST_CALL = 8192; // nanoid fills a pool for 128 ids at once
const draws = [];
let drawn = 0;
const numbers = [];
kage.after(Crypto.prototype, "getRandomValues", (_self, _args, array) => {
  if (array.byteLength > LARGEST_CALL || drawn + array.byteLength > MOST_BYTES) return;
  drawn += array.byteLength;
  draws.push([...new Uint8Array(array.buffer, array.byteOffset, array.byteLength)]);
  if (array.BYTES_PER_ELEMENT >= 4) numbers.push(...Array.from(array, (number) => String(number < 0 ? -number : number)));
});

// Taken before clock.js and reads.js replace it, since this is no reading of the page's.
const realDate = Date.now;
const began = realDate();
const lead = () => performance.now() - kage.real.now(); // by how much the page's clock is ahead

kage.entropy = () => ({
  began,
  now: realDate() + lead(),
  draws: draws.map((bytes) => bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")).join(" "),
  numbers,
});

// Observers are to report in the order of their making, but Chromium goes by their place in memory. The last one to
// report decides which entry a table of contents marks. So the first to be called delivers the reports of all.
const observers = new Set();
const callbacks = new WeakMap();
const takeRecords = Function.prototype.call.bind(IntersectionObserver.prototype.takeRecords);

function reportInOrder(firstEntries, first) {
  for (const reference of observers) {
    const observer = reference.deref();
    if (!observer) observers.delete(reference);
    const entries = observer === first ? firstEntries : observer && takeRecords(observer);
    try {
      if (entries?.length) callbacks.get(observer).call(observer, entries, observer);
    } catch (error) {
      reportError(error);
    }
  }
}

window.IntersectionObserver = new Proxy(IntersectionObserver, {
  construct(original, [callback, ...rest], target) {
    const observer = Reflect.construct(original, [typeof callback === "function" ? reportInOrder : callback, ...rest], target);
    callbacks.set(observer, callback);
    observers.add(new WeakRef(observer));
    return observer;
  },
});

// Elements of one rank keep their order, which has a meaning: sheets, icons, an og:image and its og:image:width.
function rankInHead(element) {
  const read = (name) => element.getAttribute(name) ?? "";
  if (element.localName === "meta") return `1 ${(read("name") || read("property") || read("itemprop")).split(":", 2)}`;
  if (element.localName === "script") return `4 ${element.textContent}`; // structured data
  if (element.localName !== "link") return element.localName === "style" ? "3" : "0";
  if (/stylesheet/i.test(read("rel"))) return "3";
  return /icon/i.test(read("rel")) ? "2" : `2 ${["rel", "hreflang", "href"].map(read)}`;
}

// Frameworks take the head apart and put it together again, in the order that their pieces happen to load.
kage.inStableOrder = (elements) =>
  elements
    .map((element) => [rankInHead(element), element])
    .sort(([a], [b]) => (a < b ? -1 : Number(a > b)))
    .map(([, element]) => element);

// Inline declarations are in the order that scripts last set them. They are sorted where that does not change their effect.
const ORDERED = /(^|; )[\w-]*(inline|block|start|end)[\w-]*:/; // a logical property overrides a physical one
const sortedStyles = new Map();
let scratch;

function sortDeclarations(style) {
  const text = style.cssText;
  const sorted = `${text.slice(0, -1).split("; ").sort().join("; ")};`;
  if (sorted === text || ORDERED.test(text)) return text;
  scratch ??= document.createElementNS("http://www.w3.org/1999/xhtml", "p").style;
  scratch.cssText = sorted;
  const isKept = (name) => style.getPropertyValue(name) && style.getPropertyValue(name) === scratch.getPropertyValue(name);
  return scratch.length === style.length && [...style].every(isKept) ? sorted : text;
}

kage.stableStyle = (element, written) => {
  if (!written.includes("; ") || written !== element.style?.cssText) return written; // as its author wrote it
  if (!sortedStyles.has(written)) sortedStyles.set(written, sortDeclarations(element.style));
  return sortedStyles.get(written);
};
