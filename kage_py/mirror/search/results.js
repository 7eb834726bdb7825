// Ranks the pages that a query finds.

const OTHER_FORM_WEIGHT = 0.7;
const BATCH = 10;

async function lookUpWord(term, { isPrefix, forms }) {
  const [scores, ...others] = await Promise.all([kage.lookUp(term, isPrefix), ...forms.map((form) => kage.lookUp(form, false))]);
  for (const [page, score] of others.flatMap((list) => [...list])) {
    scores.set(page, Math.max(scores.get(page) ?? 0, OTHER_FORM_WEIGHT * score));
  }
  return scores;
}

// The numbers of the pages that hold every word, best first. A rare word counts for more.
async function rank({ words, pairs }) {
  const needed = words.flatMap((word) => word.terms.map((term) => lookUpWord(term, word)));
  const lists = await Promise.all([...needed, ...pairs.map((pair) => kage.lookUp(pair, false))]);
  const worth = (list, page) => (list.has(page) ? Math.log(1 + kage.index.total / list.size) * list.get(page) : 0);
  return [...(lists[0]?.keys() ?? [])]
    .filter((page) => needed.every((_, place) => lists[place].has(page)))
    .map((page) => [page, lists.reduce((sum, list) => sum + worth(list, page), 0)])
    .sort((one, other) => other[1] - one[1] || one[0] - other[0])
    .map(([page]) => page);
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
      const batch = await Promise.all(ranked.slice(this.read, this.read + BATCH).map(kage.pageAt));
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
