// The manifests and PDF files that the page's scripts have fetched. They tell what a player or a viewer shows.

const LARGEST_MANIFEST = 5e6;
const HEAD = 1024;
const MANIFEST = /^\s*(?:#EXTM3U|(?:<[?!][^]*?>\s*)*<(?:\w+:)?MPD\b)/;

const decode = TextDecoder.prototype.decode.bind(new TextDecoder());
const found = new Map(); // by turn
const turns = new WeakMap(); // by request or response: answers come in any order, and requests in the page's own
let requests = 0;

const record = (source, url, fields) => /^https?:/.test(url) && found.set(turns.get(source), { url, ...fields });

function noteBody(source, url, body) {
  const isText = typeof body === "string";
  const size = isText ? body.length : body?.byteLength;
  if (!size || !turns.has(source)) return;
  const head = isText ? body.slice(0, HEAD) : decode(new Uint8Array(body, 0, Math.min(size, HEAD)));
  if (head.startsWith("%PDF-")) record(source, url, { isPdf: true });
  else if (size < LARGEST_MANIFEST && MANIFEST.test(head)) record(source, url, { text: isText ? body : decode(body) });
}

// A viewer may read its file in ranges or as a stream, so that only the headers tell.
function noteType(source, url, type) {
  if (/pdf/i.test(type) || (/\.pdf(\?|$)/i.test(url) && !/html/i.test(type))) record(source, url, { isPdf: true });
}

const { then } = Promise.prototype;
const ignore = () => {};

function noteResponse(response, turn) {
  if (!response.ok) return;
  const type = response.headers.get("content-type");
  turns.set(response, turn);
  noteType(response, response.url, type);
  // A player may read the body as a stream, which the hooks below do not see. They do see this copy.
  if (/mpegurl|dash\+xml/i.test(type) || /\.(?:m3u8|mpd)(?:\?|$)/i.test(response.url)) response.clone().text().catch(ignore);
}

kage.after(window, "fetch", (_self, _args, answer) => {
  const turn = requests++;
  then.call(answer, (response) => noteResponse(response, turn), ignore);
});
kage.after(Response.prototype, "clone", (response, _args, copy) => turns.has(response) && turns.set(copy, turns.get(response)));
for (const name of ["text", "arrayBuffer"]) {
  kage.after(Response.prototype, name, (response, _args, body) => then.call(body, (value) => noteBody(response, response.url, value), ignore));
}

// Listening from the start puts us before the page's own handler, which may hand the bytes to a worker.
kage.afterNew("XMLHttpRequest", (request) =>
  kage.real.listen(request, "readystatechange", () => {
    if (request.readyState === request.OPENED) turns.set(request, requests++);
    if (request.readyState !== request.DONE || request.status < 200 || request.status > 299) return;
    noteType(request, request.responseURL, request.getResponseHeader("content-type"));
    noteBody(request, request.responseURL, request.response);
  }),
);

const inOrder = () => [...found].sort(([a], [b]) => a - b).map(([, each]) => each);
kage.fetched = {
  manifests: () => inOrder().filter((each) => each.text),
  pdfs: () => [...new Set(inOrder().flatMap((each) => (each.isPdf ? each.url : [])))],
};
