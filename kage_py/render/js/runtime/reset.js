// Resets a tab for the next page. If anything that a page stores reached it, a copy would depend on the order of the crawl.

let wroteCookie = false;
let usedDatabase = false;
let usedStorage = false;

kage.onAccess(Document.prototype, "cookie", "set", () => (wroteCookie = true));
kage.after(window.CookieStore?.prototype, "set", () => (wroteCookie = true));
for (const name of ["localStorage", "sessionStorage"]) kage.onAccess(window, name, "get", () => (usedStorage = true));
kage.onDatabase(() => (usedDatabase = true));
kage.afterNew("SharedWorker", () => (usedDatabase = true)); // it may outlive the page

// Hides the previous page of a reused tab from the Navigation API, so that it looks like a new tab.
const { navigation } = window;
if (window === top && navigation.currentEntry?.index > 0 && !document.referrer && navigation.activation?.navigationType === "push") {
  const first = navigation.currentEntry.index;
  Object.defineProperty(navigation, "canGoBack", { get: () => navigation.currentEntry.index > first });
  Object.defineProperty(navigation.activation, "from", { value: null });
}

// These listeners run first, and keep the page's own from storing, sending or looping while it unloads.
let isLeaving = false;
for (const type of ["beforeunload", "pageswap", "pagehide", "visibilitychange", "unload", "resize"]) {
  kage.real.listen(window, type, (event) => isLeaving && event.stopImmediatePropagation(), true);
}

// Clears what can be cleared from in here, and tells the crawler what is left.
kage.reset = () => {
  isLeaving = true;
  kage.clock.setMode("stopped");
  if (kage.activity.isPressing) document.documentElement.style.display = "none"; // or widening the window would lay it out again
  window.name = "";
  kage.workers.terminate();
  try {
    for (const name of usedStorage ? ["localStorage", "sessionStorage"] : []) {
      window[name].clear();
      Object.defineProperty(window, name, { value: {} });
    }
    Storage.prototype.setItem = () => {};
  } catch {
    // A sandboxed frame has no storage.
  }
  return { wroteCookie, usedDatabase, hadWorkers: kage.workers.exist() }; // we cannot see what a worker stores
};
