// Finds the words of a query in a page's text, and marks them. The text only ever becomes text nodes.

const SPAN = 220;
const LEAD = 60;
const MOST_MATCHES = 3000;
const foldedLetters = new Map();

// The folded text, and a function from a place in it to the same place in `text`.
function foldedView(text) {
  const shifts = [[0, 0]];
  let growth = 0;
  const folded = text.replace(/[^]\p{M}+|[^\0-\x7f][\uff9e\uff9f]?/gu, (letter, place) => {
    if (!foldedLetters.has(letter)) foldedLetters.set(letter, kage.fold(letter));
    const plain = foldedLetters.get(letter);
    growth += plain.length - letter.length;
    if (plain.length !== letter.length) shifts.push([place + letter.length + growth, growth]);
    return plain;
  });
  return [folded.toLowerCase(), (place) => place - shifts[lastUpTo(shifts, place)][1]];
}

// The position of the last of the sorted `rows` whose first value is at most `value`.
function lastUpTo(rows, value) {
  let [low, high] = [0, rows.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = rows[middle][0] <= value ? [middle, high] : [low, middle - 1];
  }
  return low;
}

// Each match has its `start` and `end` in the `folded` text, and the number of its `word` in the query.
function findMatches(text, query) {
  const [folded, original] = foldedView(text);
  const found = query.marks(folded).flatMap((pattern, word) => {
    const matches = [];
    for (const { 0: match, index } of folded.matchAll(new RegExp(pattern, "gu"))) {
      if (matches.push({ start: index, end: index + match.length, word }) === MOST_MATCHES) break;
    }
    return matches;
  });
  return { text, folded, original, matches: found.sort((one, other) => one.start - other.start) };
}

// A place to cut, at a space if there is one nearby, and never inside a character.
function cutNear(text, place) {
  if (place <= 0 || place >= text.length) return place <= 0 ? 0 : text.length;
  const space = text.slice(place, place + 20).search(/\s/);
  return place + (space >= 0 ? space : Number(/[\udc00-\udfff]/.test(text[place])));
}

// Nodes for the stretch of the text that begins shortly before `place`, or at it if that starts a heading.
function snippet(found, place, isHeading) {
  const from = isHeading ? place : cutNear(found.text, place - LEAD);
  return marked(found, from, cutNear(found.text, from + SPAN));
}

function marked({ text, matches, original }, from = 0, to = text.length) {
  const nodes = from && text[from - 1] !== "\n" ? ["…"] : [];
  let done = from;
  for (const match of matches) {
    const [start, end] = [original(match.start), original(match.end)];
    if (start >= to) break;
    if (start < done) continue;
    const mark = Object.assign(document.createElement("mark"), { textContent: text.slice(start, end) });
    nodes.push(text.slice(done, start), mark);
    done = end;
  }
  const all = [...nodes, text.slice(done, to).trimEnd(), text.slice(to).trim() ? " …" : ""];
  // A dot keeps a heading or a table's cell apart from what follows it.
  return all.map((node) => (typeof node === "string" ? node.replace(/(?<!\p{P})\n\s*/gu, " · ") : node));
}

Object.assign(kage, { findMatches, lastUpTo, marked, snippet });
