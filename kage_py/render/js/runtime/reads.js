// What the page has read, as far as the crawler cannot see it. An update keeps a capture only while all that holds.

const MOST_CLOCK_READS = 20_000; // each costs a stack trace
const MOST_WRITES = 50; // more are a framework that builds the page, which differs on each
const CALL_SITE = /https?:\/\/\S+:\d+:\d+/g;

const { Error, Date, Intl, MutationObserver, queueMicrotask } = window;
const url = location.href;
const [resources, headers, clockSites] = [new Set(), new Set(), new Set()];
const found = { usesCalendar: false, usesYear: false, isOpaque: false };
let clockReads = 0;

// The tab's memory cache answers without a request. The observer does not depend on a buffer that the page may clear.
const noteEntries = (entries) => entries.forEach((entry) => resources.add(entry.name));
const observer = new PerformanceObserver((list) => noteEntries(list.getEntries()));
observer.observe({ type: "resource" });

// What a server or another tab pushes cannot be asked for again.
for (const name of ["SharedWorker", "WebSocket", "EventSource", "WebTransport"]) {
  kage.afterNew(name, () => (found.isOpaque = true));
}

// The clock. A call site is two frames deep, since libraries wrap Date.now.
function readClock() {
  if (++clockReads > MOST_CLOCK_READS) found.usesCalendar = true;
  if (found.usesCalendar && clockSites.size) return;
  clockSites.add(String(new Error().stack).match(CALL_SITE)?.slice(0, 2).join(" ") ?? url);
  watchWrites();
}

// A script may read the clock on every page and show it on one. So what it goes on to fill counts as a site too.
let isWatching = false;
const writes = new MutationObserver(noteWrites);
function watchWrites() {
  if (isWatching) return;
  isWatching = true;
  writes.observe(document, { subtree: true, childList: true, characterData: true });
  queueMicrotask(() => {
    noteWrites(writes.takeRecords());
    writes.disconnect();
    isWatching = false;
  });
}
function noteWrites(records) {
  if (records.length > MOST_WRITES) return;
  for (const { type, target, addedNodes } of records) {
    const element = type === "characterData" ? target.parentElement : addedNodes.length && target;
    if (!(element instanceof Element) || element.closest("head")) continue;
    clockSites.add(["fills", element.localName, element.id.replace(/\d/g, ""), ...element.getAttributeNames()].join(" "));
  }
}

const useCalendar = () => (found.usesCalendar = true);
const readCalendar = () => useCalendar() && readClock();

kage.after(Date, "now", readClock);
kage.onAccess(Performance.prototype, "timeOrigin", "get", readClock);
kage.onAccess(Performance.prototype, "timing", "get", readClock);
// A date that is given as text or as fields may be formatted freely. Only as a number can it be compared with the clock.
const fixedDates = new WeakSet();
kage.afterNew("Date", (date, args) => {
  if (!args.length) readClock();
  else if (args.length > 1 || typeof args[0] === "string") fixedDates.add(date);
  else useCalendar();
});
kage.after(window, "Date", readCalendar);
Date.prototype.constructor = window.Date;
for (const name of ["parse", "UTC"]) kage.after(Date, name, useCalendar);
for (const name of Object.getOwnPropertyNames(Date.prototype).filter((each) => each !== "constructor")) {
  const [givesNumber, givesYear] = [/^(getTime|valueOf)$/.test(name), /^get(UTC)?FullYear$/.test(name)];
  kage.after(Date.prototype, name, (date) => {
    const isHarmless = fixedDates.has(date) ? !givesNumber && !name.startsWith("set") : givesNumber;
    if (!isHarmless) found[givesYear ? "usesYear" : "usesCalendar"] = true;
  });
}
// Without an argument, these format the present. `format` is a getter, which gives a bound function.
const noteFormat = (_self, [date]) => (date === undefined ? readCalendar() : useCalendar());
kage.after(Intl.DateTimeFormat.prototype, "formatToParts", noteFormat);
const formatOf = kage.getter(Intl.DateTimeFormat, "format");
Object.defineProperty(Intl.DateTimeFormat.prototype, "format", {
  get() {
    const bound = { format: formatOf(this) };
    kage.after(bound, "format", noteFormat);
    return bound.format;
  },
});
kage.after(Intl.RelativeTimeFormat.prototype, "format", useCalendar);
for (const name of Object.getOwnPropertyNames(window.Temporal?.Now ?? {})) kage.after(Temporal.Now, name, readCalendar);
for (const name of ["from", "fromEpochMilliseconds"]) kage.after(window.Temporal?.Instant, name, useCalendar);

// Response headers, by name. "*" stands for all, and so includes the server's clock.
function readHeader(name) {
  headers.add(String(name).toLowerCase());
  if (name === "*" || /^date$/i.test(name)) readClock();
}
const answers = new WeakSet();
const headersOf = kage.onAccess(Response.prototype, "headers", "get", (response) => answers.add(headersOf(response)));
for (const name of ["get", "has"]) kage.after(Headers.prototype, name, (self, args) => answers.has(self) && readHeader(args[0]));
for (const name of ["forEach", "entries", "keys", "values", Symbol.iterator]) {
  kage.after(Headers.prototype, name, (self) => answers.has(self) && readHeader("*"));
}
kage.after(XMLHttpRequest.prototype, "getResponseHeader", (_self, args) => readHeader(args[0]));
kage.after(XMLHttpRequest.prototype, "getAllResponseHeaders", () => readHeader("*"));
kage.onAccess(Document.prototype, "lastModified", "get", readCalendar); // without the header, it is the present
kage.onAccess(Document.prototype, "cookie", "get", () => readHeader("set-cookie"));
for (const name of ["get", "getAll"]) kage.after(window.CookieStore?.prototype, name, () => readHeader("set-cookie"));

// Other warnings may come of a busy machine, so their page is rendered again. This is for one that each visit would give.
const steadyWarnings = new Set();
kage.warnSteadily = (reason, words) => {
  steadyWarnings.add(reason);
  kage.warn(reason, words);
};

kage.hasLivePeers = () => found.isOpaque || kage.workers.exist();

kage.reads = () => {
  noteEntries(observer.takeRecords());
  const conversations = kage.workers.finish();
  return {
    ...found,
    url,
    isOpaque: found.isOpaque || !conversations,
    resources: [...resources],
    headers: [...headers],
    clockSites: [...clockSites],
    conversations,
    steadyWarnings: [...steadyWarnings],
    notes: kage.memo.notes(),
    isMisled: kage.memo.isMisled,
  };
};
