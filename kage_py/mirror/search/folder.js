// How the search page reaches the rest of a mirror that is a folder. A single-file pack has its own version of this.

window.kagePiece = (rows) => (document.currentScript.rows = rows);

// The rows of one piece of the index, or undefined if it is missing. A page on file:// can load only a script.
async function readPiece(name) {
  const script = document.head.appendChild(document.createElement("script"));
  await new Promise((resolve) => {
    script.onload = script.onerror = resolve;
    script.setAttribute("src", `_search/${name}.js`);
  });
  script.remove();
  return script.rows;
}

const pageUrl = (file) => `../${file.split("/").map(encodeURIComponent).join("/")}`;
const searchUrl = (query) => (query ? `?${new URLSearchParams({ q: query })}` : location.pathname);

Object.assign(kage, { readPiece, pageUrl, searchUrl });
