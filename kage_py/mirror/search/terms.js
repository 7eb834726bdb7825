// Cuts a query into terms as terms.py cut the pages.

kage.index = JSON.parse(document.currentScript.dataset.index);
const { ignored, unspaced, alike, article, longest } = kage.index.rules;
const FOLDED = new RegExp(`[${ignored}${Object.keys(alike).join("")}]`, "gu");
const LETTER = `(?:(?![${unspaced}])[\\p{L}\\p{N}\\p{M}])`;
const WORDS = new RegExp(`([${unspaced}]+)|((?:${LETTER}|_)+)`, "gu");
const PAIRS = new RegExp(`((?:${LETTER}|_)+)[.-](?=((?!\\d)(?:${LETTER}|_)+))`, "gu");
const PLURAL = /^(.{3,}[^s])s$/u;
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

function fromRun(run) {
  const letters = [...cut(run)];
  const terms = letters.length > 1 ? letters.slice(1).map((letter, place) => letters[place] + letter) : letters;
  return { terms, pattern: [letters.join(""), ...terms].join("|") };
}

function fromWord(word, isExact) {
  const term = cut(word.replace(new RegExp(article, "u"), ""));
  const isPrefix = !isExact && term.length >= SHORTEST_PREFIX;
  const singular = isExact ? undefined : term.match(PLURAL)?.[1];
  const forms = [term + (isPrefix ? `${LETTER}*` : ""), singular ?? term].join("|");
  return { terms: [term], isPrefix, singular, pattern: `(?<!${LETTER})(?:${article.slice(1)})?(?:${forms})(?!${LETTER})` };
}

function wordsOf(text, isExact) {
  return [...text.matchAll(WORDS)].map(([, run, word]) => (run ? fromRun(run) : fromWord(word, isExact)));
}

// Anything but letters may lie between the words of a phrase.
function phrasePattern(text) {
  const found = [...text.matchAll(WORDS)];
  const [start, end] = [found[0][2] ? `(?<!${LETTER})` : "", found.at(-1)[2] ? `(?!${LETTER})` : ""];
  const gap = (place) => `[^\\p{L}\\p{N}\\p{M}]${found[place - 1][2] && found[place][2] ? "+" : "*"}`;
  return start + found.map(([word], place) => (place ? gap(place) : "") + word).join("") + end;
}

// `words` have the terms that a page must hold, and `pairs` only raise its rank.
// `phrases` are patterns that its folded text must match, and `marks` those that a snippet shows.
function parse(query) {
  const folded = fold(query).slice(0, LONGEST_QUERY);
  const parts = folded.split(QUOTES).map((text, place) => ({ text, isQuoted: place % 2 === 1 }));
  const [words, phrases, marks] = [[], [], []];
  for (const { text, isQuoted } of parts) {
    const own = wordsOf(text, isQuoted);
    const isPhrase = isQuoted && own.flatMap(({ terms }) => terms).length > 1;
    words.push(...own);
    if (isPhrase) phrases.push(phrasePattern(text));
    marks.push(...(isPhrase ? [phrases.at(-1)] : own.map(({ pattern }) => pattern)));
  }
  const pairs = [...folded.matchAll(PAIRS)].map(([, first, second]) => cut(`.${first}.${second}`));
  return { words: words.slice(0, MOST_WORDS), pairs, phrases, marks: marks.slice(0, MOST_WORDS) };
}

Object.assign(kage, { fold, parse });
