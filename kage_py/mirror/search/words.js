// Gives each word of a query its other forms, and replaces a word that no page holds by the nearest that one does.

const SHORTEST_ROOT = 3;
const LONGEST_ENDING = 4;
const MOST_PIECES = 40; // of the table of words, for one typo: about 200,000 words
const MOST_CANDIDATES = 12;
const FEW_WORDS = 3000; // a site with fewer shows the stemmer too few endings
const SHORTEST_SENTENCE = 4;
const SWAP_COST = 0.8; // a swap is the likeliest slip, so "paht" is "path" rather than "part"
const INFLECTED = /^(.{2,})[\p{Script=Hiragana}\p{Script=Hangul}]$/u;

async function wordsOfStem(stem) {
  return (await kage.rowOf("stems", stem))?.[1] ?? ((await kage.rowOf("words", stem)) ? [stem] : []);
}

// The site's words that share a stem with the term.
async function formsOf(term) {
  const row = await kage.rowOf("words", term);
  if (row) return (await Promise.all((row[1].length ? row[1] : [term]).map(wordsOfStem))).flat();
  const stems = kage.index.endings
    .filter(([ending]) => term.endsWith(ending) && term.length - ending.length >= SHORTEST_ROOT)
    .map(([ending, replacement]) => term.slice(0, term.length - ending.length) + replacement);
  return (await Promise.all(stems.map(wordsOfStem))).find((words) => words.length) ?? [];
}

// How many letters must be added, dropped, changed or swapped with a neighbour. Infinity if over `most`.
function editDistance(one, other, most) {
  if (Math.abs(one.length - other.length) > most) return Infinity;
  let [earlier, above] = [[], Array.from({ length: other.length + 1 }, (_, column) => column)];
  for (let row = 1; row <= one.length; row++) {
    const costs = [row];
    for (let column = 1; column <= other.length; column++) {
      const isSwap = one[row - 1] === other[column - 2] && one[row - 2] === other[column - 1];
      const change = above[column - 1] + Number(one[row - 1] !== other[column - 1]);
      costs.push(Math.min(change, above[column] + 1, costs[column - 1] + 1, isSwap ? earlier[column - 2] + SWAP_COST : Infinity));
    }
    if (Math.min(...costs, ...above) > most) return Infinity;
    [earlier, above] = [above, costs];
  }
  return above.at(-1) > most ? Infinity : above.at(-1);
}

// How many letters the term has after the stem, whose last letter may differ. Infinity if it is no form of the stem.
function endingLength(term, stem, shortest) {
  const root = term.startsWith(stem) ? stem : stem.slice(0, -1);
  const length = term.length - root.length;
  return root.length >= shortest && term.startsWith(root) && length <= LONGEST_ENDING ? length : Infinity;
}

function leastBy(rows, measure) {
  const values = rows.map(measure);
  const least = values.reduce((one, other) => Math.min(one, other), Infinity);
  return least === Infinity ? [] : rows.filter((_, place) => values[place] === least);
}

// Of equally near words, the one on most pages wins. People seldom mistype the first letter.
async function nearestWord(term) {
  if (term.length < 4 || /\d/.test(term)) return undefined;
  const rows = await kage.rowsNear("words", term, MOST_PIECES);
  const typos = leastBy(rows, ([word]) => editDistance(term, word, term.length < 8 ? 1 : 2) + (word[0] === term[0] ? 0 : 0.5));
  const shortest = rows.length < FEW_WORDS ? SHORTEST_ROOT : 5;
  const nearest = typos.length ? typos : leastBy(rows, ([word, [stem = word]]) => endingLength(term, stem, shortest));
  const candidates = nearest.slice(0, MOST_CANDIDATES);
  const pages = await Promise.all(candidates.map(([word]) => kage.lookUp(word, false)));
  const [best] = leastBy(candidates, (_, place) => -pages[place].size || Infinity);
  return best && (best[2] ?? best[0]);
}

async function isOnAPage({ terms, isPrefix, forms }) {
  if (forms.length) return true;
  const [first, ...others] = await Promise.all(terms.map((term) => kage.lookUp(term, isPrefix)));
  return [...first.keys()].some((page) => others.every((list) => list.has(page)));
}

// Japanese and Korean join endings and particles to a word, and have no stemmer here.
async function withoutEnding(run) {
  const shorter = run.match(INFLECTED)?.[1];
  return shorter && ((await isOnAPage(kage.parse(shorter).words[0])) ? shorter : withoutEnding(shorter));
}

// Several words may be typed without spaces, and stand apart on the page. Japanese particles are left out.
async function nearestRun(run) {
  const shorter = await withoutEnding(run);
  if (shorter || run.length < SHORTEST_SENTENCE) return shorter;
  const words = kage.segments(run).map(({ segment }) => segment);
  return words.length > 1 && words.filter((word) => !/^\p{Script=Hiragana}+$/u.test(word)).join(" ");
}

async function parseWithForms(text) {
  const query = kage.parse(text);
  for (const word of query.words.filter(({ isRun, isExact }) => !isRun && !isExact)) {
    word.forms = (await formsOf(word.terms[0])).filter((form) => form !== word.terms[0]);
  }
  return query;
}

// The parsed query, and its `corrections` as a map from a typed word to the one that is sought instead.
async function interpret(text) {
  const [typed, corrections] = [await parseWithForms(text), new Map()];
  for (const word of typed.words) {
    if (word.isExact || (await isOnAPage(word))) continue;
    const nearest = await (word.isRun ? nearestRun(word.text) : nearestWord(word.terms[0]));
    if (!nearest) break; // no page can hold all the words
    corrections.set(word.text, nearest);
  }
  return { ...(corrections.size ? await parseWithForms(kage.reworded(text, corrections)) : typed), corrections };
}

Object.assign(kage, { interpret });
