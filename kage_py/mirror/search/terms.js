// Cuts a query into terms as terms.py cut the pages.

kage.index = JSON.parse(document.currentScript.dataset.index);
const { ignored, unspaced, alike, article, longest } = kage.index.rules;
const FOLDED = new RegExp(`[${ignored}${Object.keys(alike).join("")}]`, "gu");
const LETTER = `(?:(?![${unspaced}])[\\p{L}\\p{N}\\p{M}])`;
const WORDS = new RegExp(`([${unspaced}]+)|((?:${LETTER}|_)+)`, "gu");
const PAIRS = new RegExp(`((?:${LETTER}|_)+)[.-](?=((?!\\d)(?:${LETTER}|_)+))`, "gu");
const QUOTES = /["“”„«»「」]/;
const LONGEST_QUERY = 300;
const SHORTEST_PREFIX = 3;
const MOST_WORDS = 24;

function fold(text) {
  return text.normalize("NFKD").toLowerCase().replace(FOLDED, (letter) => alike[letter] ?? "").normalize("NFC");
}

function cut(term) {
  return [...term].slice(0, longest).join("");
}

function fromRun(run, isExact) {
  const letters = [...cut(run)];
  const terms = letters.length > 1 ? letters.slice(1).map((letter, place) => letters[place] + letter) : letters;
  return { text: run, terms, isRun: true, isExact, forms: [] };
}

function fromWord(word, isExact) {
  const term = cut(word.replace(new RegExp(article, "u"), ""));
  return { text: word, terms: [term], isPrefix: !isExact && term.length >= SHORTEST_PREFIX, isExact, forms: [] };
}

// What to mark for a word of the query in a `folded` text. The pairs of a run are marked only if it is not there whole.
function wordPattern({ text, terms, isRun, isPrefix, forms }, folded) {
  if (isRun) return folded.includes(text) ? text : terms.join("|");
  const choices = [terms[0] + (isPrefix ? `${LETTER}*` : ""), ...forms].join("|");
  return `(?<!${LETTER})(?:${article.slice(1)})?(?:${choices})(?!${LETTER})`;
}

function wordsOf(text, isExact) {
  return [...text.matchAll(WORDS)].map(([, run, word]) => (run ? fromRun(run, isExact) : fromWord(word, isExact)));
}

// Anything but letters may lie between the words of a phrase.
function phrasePattern(text) {
  const found = [...text.matchAll(WORDS)];
  const [start, end] = [found[0][2] ? `(?<!${LETTER})` : "", found.at(-1)[2] ? `(?!${LETTER})` : ""];
  const gap = (place) => `[^\\p{L}\\p{N}\\p{M}]${found[place - 1][2] && found[place][2] ? "+" : "*"}`;
  return start + found.map(([word], place) => (place ? gap(place) : "") + word).join("") + end;
}

// `words` have the terms that a page must hold, and `pairs` only raise its rank.
// `phrases` are patterns that its folded text must match. `marks` gives the patterns to mark in a folded text, once
// words.js has given each word its other `forms`.
function parse(query) {
  const folded = fold(query).slice(0, LONGEST_QUERY);
  const parts = folded.split(QUOTES).map((text, place) => ({ text, isQuoted: place % 2 === 1 }));
  const [words, phrases, marked] = [[], [], []];
  for (const { text, isQuoted } of parts) {
    const own = wordsOf(text, isQuoted);
    const isPhrase = isQuoted && own.flatMap(({ terms }) => terms).length > 1;
    words.push(...own);
    if (isPhrase) phrases.push(phrasePattern(text));
    marked.push(...(isPhrase ? [{ phrase: phrases.at(-1) }] : own));
  }
  const pairs = [...folded.matchAll(PAIRS)].map(([, first, second]) => cut(`.${first}.${second}`));
  const marks = (text) => marked.slice(0, MOST_WORDS).map((each) => each.phrase ?? wordPattern(each, text));
  return { words: words.slice(0, MOST_WORDS), pairs, phrases, marks };
}

// The query with some of its words replaced. `replacements` maps a word's `text` to the new one.
function reworded(query, replacements) {
  return fold(query).replace(WORDS, (word) => replacements.get(word) ?? word);
}

// The words of a text as the browser sees them, also in a script without spaces.
function segments(text) {
  return Intl.Segmenter ? [...new Intl.Segmenter("und", { granularity: "word" }).segment(text)] : [];
}

Object.assign(kage, { fold, parse, reworded, segments });
