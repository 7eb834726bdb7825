// How the search page reaches the rest of a single-file pack. It takes the place of mirror/search/folder.js.

// A piece is a script that passes JSON to one function.
async function readPiece(name) {
  const file = `_kage/_search/${name}.js`;
  if (!kageViewer.typeOf(file)) return undefined;
  const script = await kageViewer.textOf(file);
  return JSON.parse(script.slice(script.indexOf("(") + 1, script.lastIndexOf(")")));
}

const searchUrl = (query) => kageViewer.addressOf("_kage/search.html") + (query && `&${new URLSearchParams({ q: query })}`);

Object.assign(kage, { readPiece, pageUrl: kageViewer.addressOf, searchUrl });
