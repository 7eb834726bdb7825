// Chooses the place in a page that answers a query best, and makes the fragment that opens the page there.

const WINDOW = 160; // characters in which the words of a query count as together
const NEAR_ANCHOR = 200; // characters after an anchor that are surely on screen, even on a phone
const CONTEXT = 40; // characters on each side that tell a match from the others
const TITLE_SHARE = 0.6;

// The start and end of each line.
function linesOf(text) {
  let end = -1;
  return text.split("\n").map((line) => [end + 1, (end += line.length + 1)]);
}

// A function that tells what share of the query some matches cover. A word that is rare in the page counts for more.
function coverage(all) {
  const counts = [];
  for (const { word } of all) counts[word] = (counts[word] ?? 0) + 1;
  const weigh = (matches) =>
    counts.reduce((sum, count, word) => sum + (matches.some((each) => each.word === word) ? 1 / Math.log(3 + count) : 0), 0);
  const whole = weigh(all);
  return (matches) => weigh(matches) / whole;
}

// The stretch with the most words of the query wins. It gains if they follow each other, if they are in the form that
// was typed, and if they make up much of a heading.
function bestMatches({ folded, matches }, { headings }, query) {
  const [lines, isHeading] = [linesOf(folded), new Set(headings)];
  const typed = new Set(query.words.flatMap(({ text, terms }) => [text, ...terms]));
  const typedLength = query.words.reduce((sum, { text }) => sum + text.length, 0);
  const covered = coverage(matches);
  let best = { worth: 0 };
  for (const [place, first] of matches.entries()) {
    const line = kage.lastUpTo(lines, first.start);
    const near = matches.slice(place, place + 12).filter(({ start }) => start < first.start + WINDOW);
    const joined = near.filter((match, n) => match.word === near[n - 1]?.word + 1 && match.start - near[n - 1].end < 3);
    const inLine = near.filter(({ start }) => start < lines[line][1]);
    const exact = inLine.filter(({ start, end }) => typed.has(folded.slice(start, end)));
    let worth = 3 * (covered(near) + covered(joined)) + 0.2 * covered(inLine) + 0.4 * covered(exact);
    if (isHeading.has(line)) {
      const name = folded.slice(...lines[line]).replace(/(?<=\S)\(.*/, ""); // without a function's parameters
      const inName = inLine.filter(({ end }) => end <= lines[line][0] + name.length);
      const lengths = new Map(inName.map(({ word, start, end }) => [word, end - start]));
      const share = Math.min([...lengths.values()].reduce((sum, length) => sum + length, 0), typedLength) / name.length;
      worth += covered(inName) * (0.5 + Math.max(share, line === headings[0] ? TITLE_SHARE : 0));
    }
    if (worth <= best.worth) continue;
    // The shortest stretch of the line that has all these words.
    const last = inLine.find((_, n) => covered(inLine.slice(0, n + 1)) === covered(inLine));
    best = { worth, line, first, last };
  }
  return best;
}

// A text fragment for the match, with whole words around it from the same line.
function textDirective(before, match, after) {
  const encoded = (text) => encodeURIComponent(text.trim()).replaceAll("-", "%2D");
  // Between a prefix and a suffix, the match may be part of a word.
  const [prefix, suffix] = [before.trim() && `${encoded(before)}-,`, after.trim() && `,-${encoded(after)}`];
  return `:~:text=${prefix}${encoded(match)}${suffix}`;
}

// The whole words on each side of a match in its line.
function contextOf(line, start, end) {
  const [from, to] = [Math.max(start - 5 * CONTEXT, 0), end + 5 * CONTEXT];
  const words = kage.segments(line.slice(from, to));
  const edges = [0, ...words.slice(2, -1).map(({ index }) => from + index), line.length]; // the outermost may be cut
  const first = edges.findLast((edge) => edge <= Math.max(start - CONTEXT, 0));
  const last = edges.find((edge) => edge >= Math.min(end + CONTEXT, line.length));
  return [line.slice(first, start), line.slice(start, end), line.slice(end, last)];
}

// `fragment` opens the page at the place, `section` is the heading above it, and `snippet` has the nodes to show.
function bestPlace(page, query) {
  const { text, anchors, headings } = page;
  const found = kage.findMatches(text, query);
  const { line, first, last } = bestMatches(found, page, query);
  if (!first) return { fragment: "", section: "", snippet: kage.snippet(found, 0) };
  const lines = linesOf(text);
  const [lineStart, lineEnd] = lines[line];
  const [start, end] = [found.original(first.start), Math.min(found.original(last.end), lineEnd)];
  // The first line is the top of the page, whatever anchor it has.
  const anchorLine = Object.keys(anchors).map(Number).findLast((each) => each <= line) ?? 0;
  const anchor = anchorLine ? anchors[anchorLine] : "";
  const isNear = (anchor || !anchorLine) && start - lines[anchorLine][0] < NEAR_ANCHOR;
  const headingLine = headings.findLast((each) => each <= line);
  const isHeading = headingLine === line;
  // A browser without text fragments, or that does not find the text, goes to the anchor.
  const directive = isNear && isHeading ? "" : textDirective(...contextOf(text.slice(lineStart, lineEnd), start - lineStart, end - lineStart));
  return {
    fragment: anchor || directive ? `#${anchor}${directive}` : "",
    section: !isHeading && headingLine > headings[0] && (anchor || !anchorLine) ? text.slice(...lines[headingLine]) : "",
    snippet: isHeading && start - lineStart < WINDOW ? kage.snippet(found, lineStart, true) : kage.snippet(found, start),
  };
}

Object.assign(kage, { bestPlace });
