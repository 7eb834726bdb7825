// Finds the words of a query in a page's text, and marks them. The text only ever becomes text nodes.

const SPAN = 220;
const LEAD = 60;
const MOST_MATCHES = 500;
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
  return [folded.toLowerCase(), (place) => place - shifts.findLast(([from]) => from <= place)[1]];
}

function findMatches(folded, patterns) {
  const found = patterns.flatMap((pattern, word) => {
    const matches = [];
    for (const { 0: text, index } of folded.matchAll(new RegExp(pattern, "gu"))) {
      if (matches.push({ start: index, end: index + text.length, word }) === MOST_MATCHES) break;
    }
    return matches;
  });
  return found.sort((one, other) => one.start - other.start);
}

// The match that opens the stretch with the most words of the query, best if they follow each other.
function bestMatch(matches) {
  const worth = (first) => {
    const near = matches.slice(first, first + 12).filter(({ end }) => end < matches[first].start + SPAN - LEAD);
    const joined = near.filter((match, n) => match.word === near[n - 1]?.word + 1 && match.start - near[n - 1].end < 3);
    return [near, joined].reduce((sum, list) => sum + new Set(list.map(({ word }) => word)).size, 0);
  };
  const worths = matches.map((_, first) => worth(first));
  return matches[worths.indexOf(Math.max(...worths))];
}

// A place to cut, at a space if there is one nearby, and never inside a character.
function cutNear(text, place) {
  if (place <= 0 || place >= text.length) return place <= 0 ? 0 : text.length;
  const space = text.slice(place, place + 20).indexOf(" ");
  return place + (space >= 0 ? space : Number(/[\udc00-\udfff]/.test(text[place])));
}

// Nodes for all of `text`, or for its best stretch.
function marked(text, patterns, isWhole) {
  const [folded, original] = foldedView(text);
  const matches = findMatches(folded, patterns);
  const from = isWhole ? 0 : cutNear(text, original(bestMatch(matches)?.start ?? 0) - LEAD);
  const to = isWhole ? text.length : cutNear(text, from + SPAN);
  const nodes = from ? ["…"] : [];
  let done = from;
  for (const match of matches) {
    const [start, end] = [original(match.start), original(match.end)];
    if (start >= to) break;
    if (start < done) continue;
    const mark = Object.assign(document.createElement("mark"), { textContent: text.slice(start, end) });
    nodes.push(text.slice(done, start), mark);
    done = end;
  }
  return [...nodes, text.slice(done, to), to < text.length ? " …" : ""];
}

Object.assign(kage, { marked });
