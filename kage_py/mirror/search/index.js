// Loads the pieces of the index that a query needs, and ranks the pages.

const MOST_KEPT = 200;
const MOST_PIECES = 6; // for the words that begin with one term
const SINGULAR_WEIGHT = 0.8;
const BATCH = 10;
const pieces = new Map();

window.kagePiece = (rows) => (document.currentScript.rows = rows);

function load(name) {
  if (!pieces.has(name)) {
    if (pieces.size >= MOST_KEPT) pieces.delete(pieces.keys().next().value);
    const script = document.head.appendChild(document.createElement("script"));
    const loading = new Promise((resolve) => (script.onload = script.onerror = resolve)).then(() => {
      script.remove();
      if (script.rows) return script.rows;
      pieces.delete(name);
      throw new Error(`Cannot load _kage/_search/${name}.js. Is the copy complete?`);
    });
    script.setAttribute("src", `_search/${name}.js`);
    pieces.set(name, loading);
  }
  return pieces.get(name);
}

function pieceOf(kind, key) {
  return kage.index[kind].findLastIndex((first) => first <= key);
}

// The score of each page that holds the term.
async function lookUp(term, isPrefix) {
  const first = Math.max(pieceOf("terms", term), 0);
  const last = Math.min(pieceOf("terms", isPrefix ? `${term}\uffff` : term), first + MOST_PIECES - 1);
  const rows = await Promise.all(Array.from({ length: last - first + 1 }, (_, step) => load(`terms-${first + step}`)));
  const scores = new Map();
  for (const [word, numbers] of rows.flat()) {
    if (word !== term && !(isPrefix && word.startsWith(term))) continue;
    const weight = term.length / word.length;
    for (let place = 0, page = 0; place < numbers.length; place += 2) {
      page += numbers[place];
      scores.set(page, Math.max(scores.get(page) ?? 0, weight * numbers[place + 1]));
    }
  }
  return scores;
}

async function lookUpWord(term, { isPrefix, singular }) {
  const [scores, others] = await Promise.all([lookUp(term, isPrefix), singular ? lookUp(singular, false) : []]);
  for (const [page, score] of others) scores.set(page, Math.max(scores.get(page) ?? 0, SINGULAR_WEIGHT * score));
  return scores;
}

// The numbers of the pages that hold every word, best first. A rare word counts for more.
async function rank({ words, pairs }) {
  const needed = words.flatMap((word) => word.terms.map((term) => lookUpWord(term, word)));
  const lists = await Promise.all([...needed, ...pairs.map((pair) => lookUp(pair, false))]);
  const worth = (list, page) => (list.has(page) ? Math.log(1 + kage.index.total / list.size) * list.get(page) : 0);
  return [...(lists[0]?.keys() ?? [])]
    .filter((page) => needed.every((_, place) => lists[place].has(page)))
    .map((page) => [page, lists.reduce((sum, list) => sum + worth(list, page), 0)])
    .sort((one, other) => other[1] - one[1] || one[0] - other[0])
    .map(([page]) => page);
}

async function pageAt(number) {
  const piece = pieceOf("pages", number);
  const [, [file, title, text]] = (await load(`pages-${piece}`))[number - kage.index.pages[piece]];
  return { file, title, text };
}

// The index knows no order of words, so phrases are sought in the text, a few pages at a time and only as far as needed.
class Results {
  pages = [];
  read = 0;

  constructor(query) {
    this.query = query;
    this.phrases = query.phrases.map((pattern) => new RegExp(pattern, "u"));
  }

  // Finds `wanted` pages if there are so many. Returns the total, or null if that is not yet known.
  async fill(wanted, goesOn) {
    const ranked = await (this.ranked ??= rank(this.query));
    while (this.pages.length < wanted && this.read < ranked.length && goesOn()) {
      const batch = await Promise.all(ranked.slice(this.read, this.read + BATCH).map(pageAt));
      this.read += batch.length;
      this.pages.push(...batch.filter((page) => this.holdsPhrases(page)));
    }
    if (!this.phrases.length) return ranked.length;
    return this.read < ranked.length ? null : this.pages.length;
  }

  holdsPhrases({ title, text }) {
    const texts = this.phrases.length ? [title, text].map(kage.fold) : [];
    return this.phrases.every((phrase) => texts.some((each) => phrase.test(each)));
  }
}

Object.assign(kage, { Results });
