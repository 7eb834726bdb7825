// Facts from earlier pages of the crawl, and this page's notes for later ones. render/memo.py says how they are kept.

const PATIENCE = 100; // ms to wait for the crawler, which does not call if it has no facts for this page

const { parse } = JSON;
const { imul } = Math;
let facts = {};
const notes = new Map();
const arrival = Promise.withResolvers();
kage.onNewPage(() => notes.clear());

kage.memo = {
  expectsFacts: false, // set by the crawler before the page's scripts run
  isMisled: false,

  // The page may have gone on to another origin, which must not see them.
  recall(text) {
    const given = parse(text);
    if (given.origin === origin) facts = given.facts;
    arrival.resolve();
  },

  // A script in the markup runs before the crawler can call.
  async awaitFacts() {
    kage.real.setTimeout(arrival.resolve, PATIENCE);
    await arrival.promise;
    await kage.nextTask();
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
