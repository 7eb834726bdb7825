// Nothing that a page stores may reach the next one, or a copy would depend on the order of the crawl.

let wroteCookie = false;
let usedDatabase = false;
let usedStorage = false;

kage.onAccess(Document.prototype, "cookie", "set", () => (wroteCookie = true));
kage.after(window.CookieStore?.prototype, "set", () => (wroteCookie = true));
for (const name of ["localStorage", "sessionStorage"]) kage.onAccess(window, name, "get", () => (usedStorage = true));
for (const [owner, name] of [
  [IDBFactory.prototype, "open"],
  [window.CacheStorage?.prototype, "open"],
  [window.StorageManager?.prototype, "getDirectory"],
  [window.StorageBucketManager?.prototype, "open"],
]) {
  kage.after(owner, name, () => (usedDatabase = true));
}
kage.afterNew("SharedWorker", () => (usedDatabase = true)); // it may outlive the page

// What a worker stores is out of our sight.
const workers = [];
kage.afterNew("Worker", (worker) => workers.push(worker));

// A tab that is used again has an earlier page, which the first page of a tab has not.
const { navigation } = window;
if (window === top && navigation.currentEntry?.index > 0 && !document.referrer && navigation.activation?.navigationType === "push") {
  const first = navigation.currentEntry.index;
  Object.defineProperty(navigation, "canGoBack", { get: () => navigation.currentEntry.index > first });
  Object.defineProperty(navigation.activation, "from", { value: null });
}

// Being first, these keep the page's own handlers from storing, sending or looping as it goes.
let isLeaving = false;
for (const type of ["beforeunload", "pageswap", "pagehide", "visibilitychange", "unload"]) {
  kage.real.listen(window, type, (event) => isLeaving && event.stopImmediatePropagation(), true);
}

// Clears what can be cleared from in here, and tells the crawler what is left.
kage.leave = () => {
  isLeaving = true;
  kage.clock.setMode("stopped");
  window.name = "";
  for (const worker of workers) worker.terminate();
  try {
    for (const name of usedStorage ? ["localStorage", "sessionStorage"] : []) {
      window[name].clear();
      Object.defineProperty(window, name, { value: {} });
    }
    Storage.prototype.setItem = () => {};
  } catch {
    // A sandboxed frame has no storage.
  }
  return { wroteCookie, usedDatabase, hadWorkers: workers.length > 0 };
};
