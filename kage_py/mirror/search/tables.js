// Loads the pieces of the index that a query needs. build.py describes its tables.

const MOST_KEPT = 200;
const MOST_PIECES = 6; // for the words that begin with one term
const pieces = new Map();

function load(name) {
  if (!pieces.has(name)) {
    if (pieces.size >= MOST_KEPT) pieces.delete(pieces.keys().next().value);
    const loading = kage.readPiece(name).then((rows) => {
      if (rows) return rows;
      pieces.delete(name);
      throw new Error(`Cannot load _kage/_search/${name}.js. Is the copy complete?`);
    });
    pieces.set(name, loading);
  }
  return pieces.get(name);
}

function pieceOf(table, key) {
  return kage.index[table].findLastIndex((first) => first <= key);
}

async function rowsIn(table, first, last) {
  return (await Promise.all(Array.from({ length: last - first + 1 }, (_, step) => load(`${table}-${first + step}`)))).flat();
}

// The row with this key, if there is one.
async function rowOf(table, key) {
  const piece = pieceOf(table, key);
  return piece < 0 ? undefined : (await load(`${table}-${piece}`)).find(([each]) => each === key);
}

// The rows of at most `most` pieces around a key.
function rowsNear(table, key, most) {
  const count = kage.index[table].length;
  const first = Math.max(Math.min(pieceOf(table, key) - Math.floor(most / 2), count - most), 0);
  return rowsIn(table, first, Math.min(first + most, count) - 1);
}

// The score of each page that holds the term.
async function lookUp(term, isPrefix) {
  const first = Math.max(pieceOf("terms", term), 0);
  const last = Math.min(pieceOf("terms", isPrefix ? `${term}\uffff` : term), first + MOST_PIECES - 1);
  const scores = new Map();
  for (const [word, numbers] of await rowsIn("terms", first, last)) {
    if (word !== term && !(isPrefix && word.startsWith(term))) continue;
    const weight = term.length / word.length;
    for (let place = 0, page = 0; place < numbers.length; place += 2) {
      page += numbers[place];
      scores.set(page, Math.max(scores.get(page) ?? 0, weight * numbers[place + 1]));
    }
  }
  return scores;
}

async function pageAt(number) {
  const [, [file, title, text, anchors, headings]] = await rowOf("pages", number);
  return { file, title, text, anchors, headings };
}

Object.assign(kage, { rowOf, rowsNear, lookUp, pageAt });
