// Facts from earlier pages of the crawl, and this page's notes for later ones. render/memo.py says how they are kept.

const { imul } = Math;
let facts = {};
const notes = new Map();
kage.onNewPage(() => notes.clear());

kage.memo = {
  isMisled: false,

  // Called in every document before its own scripts. One of another origin must not see them.
  recall(given) {
    if (window === top && given.origin === origin) facts = given.facts;
  },

  get: (key) => facts[key],

  // An empty value keeps the key from ever becoming a fact.
  note: (key, value) => notes.set(key, (notes.get(key) ?? value) === value ? value : ""),

  notes: () => [...notes],

  // A key for a text of any length. crypto.subtle would be asynchronous, and is missing on http: pages.
  digest(text) {
    let [low, high] = [1, 2];
    for (let at = 0; at < text.length; at++) {
      low = imul(low ^ text.charCodeAt(at), 0x21f0aaad);
      low ^= low >>> 15;
      high = imul(high ^ low, 0x735a2d97) ^ (high >>> 13);
    }
    return [low >>> 0, high >>> 0, text.length].map((part) => part.toString(36)).join(".");
  },
};
