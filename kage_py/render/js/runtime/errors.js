// The exceptions and rejected promises that the page leaves unhandled. `kage check` reports them.

const MOST = 50;
// A browser keeps the errors of another site's script to itself, and the second is no fault of any script.
const MEANINGLESS = /^(Script error\.?|ResizeObserver loop.*)$/;
const PLACE = /https?:\/\/[^\s()]+:\d+:\d+/;
const seen = new Map(); // by event, since a later listener may still handle it
kage.onNewPage(() => seen.clear());
const isInline = (url) => url === location.href.split("#")[0];

function note(event, message, place) {
  const source = isInline(place.replace(/(#.*)?:\d+:\d+$/, "")) ? "" : place;
  if (seen.size < MOST && !MEANINGLESS.test(message)) seen.set(event, [message.slice(0, 300).toWellFormed(), source]);
}

kage.real.listen(window, "error", (event) => {
  if (typeof event.message !== "string") return;
  const place = event.filename ? `${event.filename}:${event.lineno}:${event.colno}` : "";
  note(event, event.message.replace(/^Uncaught /, ""), place);
});

kage.real.listen(window, "unhandledrejection", (event) => {
  try {
    note(event, String(event.reason), PLACE.exec(event.reason?.stack)?.[0] ?? "");
  } catch {
    note(event, "a promise was rejected", ""); // with something that has no text
  }
});

kage.real.listen(window, "rejectionhandled", ({ promise }) => {
  for (const event of seen.keys()) if (event.promise === promise) seen.delete(event);
});

kage.uncaughtErrors = () => [...seen].filter(([event]) => !event.defaultPrevented).map(([, error]) => error);
