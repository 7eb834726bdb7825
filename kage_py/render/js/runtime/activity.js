// Signs that the page is still at work: changes, requests, and jobs whose end we can wait for.

const activity = {
  changes: 0,
  mutations: 0,
  lastChange: 0,
  requests: 0,
  answers: 0,
  lacksAnswers: false,
  // While controls are pressed:
  intercepted: 0, // requests that the crawler has seen
  held: 0, // requests that it holds back
  swallowed: 0, // messages that were not sent
  unchecked: 0, // presses since the crawler last looked for requests
};
kage.activity = activity;

kage.touch = () => {
  activity.changes++;
  activity.lastChange = kage.real.now();
};

// The crawler waits for the server. These timeouts, in ms, cover the trip between page and crawler, slow on a busy machine.
const ANSWER = 8000; // for a request that is sure to end, unless the crawler says that it leaves some unanswered
const DELIVERY = 500;

// A job's timeout starts only once the network is idle, so that a slow server does not use it up.
const jobs = new Set();
const startJob = (patience) => {
  const job = { patience };
  jobs.add(job);
  return () => jobs.delete(job) && kage.touch();
};

kage.hasJobs = () => {
  const now = kage.real.now();
  for (const job of jobs) {
    const patience = job.patience === ANSWER && activity.lacksAnswers ? DELIVERY : job.patience;
    if (now > (job.since ??= now) + patience) jobs.delete(job);
  }
  return jobs.size > Math.min(activity.held, [...jobs].filter((job) => job.patience === ANSWER).length);
};

const { then } = Promise.prototype;
const untilSettled = (promise, patience) => {
  const end = startJob(patience);
  then.call(promise, end, end);
};
const untilEvent = (target, events, patience) => {
  const end = startJob(patience);
  for (const event of events) kage.real.listen(target, event, end, { once: true });
  return end;
};

const noteAnswer = () => activity.answers++;
kage.after(window, "fetch", (_self, _args, answer) => {
  activity.requests++;
  untilSettled(answer, ANSWER);
  then.call(answer, noteAnswer, noteAnswer);
});
const sending = new WeakMap();
kage.before(XMLHttpRequest.prototype, "open", (request) => void sending.get(request)?.()); // reopening aborts with no event
kage.before(XMLHttpRequest.prototype, "send", (request) => {
  activity.requests++;
  sending.set(request, untilEvent(request, ["loadend"], ANSWER));
  kage.real.listen(request, "readystatechange", noteAnswer);
});

const COMPILING = 150; // a module that is not in the cache is compiled on another thread, with no sign of it
const COMPUTING = 5000;
for (const [owner, names] of [
  [Response.prototype, ["json", "text", "blob", "bytes", "arrayBuffer"]],
  [Blob.prototype, ["text", "bytes", "arrayBuffer"]],
  [WebAssembly, ["compile", "instantiate", "compileStreaming", "instantiateStreaming"]],
  [window.SubtleCrypto?.prototype, ["decrypt", "deriveBits", "deriveKey", "digest", "generateKey", "importKey"]],
  [window.CacheStorage?.prototype, ["open", "match"]],
  [window.Cache?.prototype, ["put", "match"]],
  [FontFace.prototype, ["load"]],
  [HTMLImageElement.prototype, ["decode"]],
  [window.Scheduler?.prototype, ["postTask"]],
  [window, ["createImageBitmap"]],
]) {
  for (const name of names) kage.after(owner, name, (_self, _args, promise) => untilSettled(promise, COMPUTING));
}
kage.after(IDBFactory.prototype, "open", (_self, _args, request) => untilEvent(request, ["success", "error"], COMPUTING));
kage.after(IDBDatabase.prototype, "transaction", (_self, _args, work) => untilEvent(work, ["complete", "abort"], COMPUTING));
for (const name of ["readAsText", "readAsDataURL", "readAsArrayBuffer"]) {
  kage.after(FileReader.prototype, name, (reader) => untilEvent(reader, ["loadend"], COMPUTING));
}

// Nothing tells whether a worker or socket will say more. Wait for a first reply, then for a pause.
const REPLY = 2500;
const PAUSE = 400;
const CONVERSATION = 4000;
const conversations = new WeakMap();
const expectReply = (peer, patience) => {
  if (!conversations.has(peer)) conversations.set(peer, kage.real.now());
  if (kage.real.now() - conversations.get(peer) < CONVERSATION) untilEvent(peer, ["message", "error", "close"], patience);
};
const converse = (peer) => {
  expectReply(peer, REPLY);
  kage.real.listen(peer, "message", (event) => kage.workers.isFinalReply(event) || expectReply(peer, PAUSE));
};
kage.expectReply = (peer) => expectReply(peer, REPLY);
kage.afterNew("Worker", converse);
kage.afterNew("WebSocket", converse);
kage.afterNew("SharedWorker", (worker) => converse(worker.port));
kage.after(Worker.prototype, "postMessage", kage.expectReply);
kage.after(WebSocket.prototype, "send", kage.expectReply);

// Failures that the crawler cannot see: a socket that never opens, and an answer that the page cannot read as JSON.
kage.unopened = new Set();
kage.unparsed = new Set();
kage.onNewPage(() => kage.unparsed.clear());
kage.afterNew("WebSocket", (socket) => {
  let hasOpened = false;
  kage.real.listen(socket, "open", () => (hasOpened = true));
  kage.real.listen(socket, "error", () => hasOpened || kage.unopened.add(socket.url));
});
kage.after(Response.prototype, "json", (response, _args, value) => {
  then.call(value, null, (error) => error instanceof SyntaxError && response.status === 200 && kage.unparsed.add(response.url));
});

// The crawler delivers the start of an event stream and then ends it. The page must not take that for an outage.
kage.afterNew("EventSource", (source) => {
  activity.requests++;
  let hasOpened = false;
  kage.real.listen(source, "open", () => (hasOpened = true));
  kage.real.listen(source, "error", (event) => hasOpened && event.stopImmediatePropagation());
});

const noticeLoad = (node) => {
  const loads = node.localName === "script" ? node.src : node.localName === "link" && node.rel === "stylesheet";
  if (!loads || document.readyState === "loading") return;
  activity.requests++;
  untilEvent(node, ["load", "error"], DELIVERY);
};
const observer = new MutationObserver((records) => {
  kage.touch();
  activity.mutations++;
  if (document.readyState !== "loading") for (const record of records) record.addedNodes.forEach(noticeLoad);
  kage.onMutations?.(records);
});
const observe = (root) => observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
// Recording every node that the parser adds would cost a large page much time, and tell us nothing.
kage.onRoot((root) => root !== document && observe(root));
kage.observeDocument = () => document.readyState !== "loading" && observe(document);
kage.real.listen(document, "readystatechange", kage.observeDocument);

// The only trace of an import() or a `new Image`.
new PerformanceObserver((list) => {
  kage.touch();
  const isLateScript = (entry) => entry.initiatorType === "script" && entry.transferSize && document.readyState === "complete";
  if (list.getEntries().some(isLateScript)) startJob(COMPILING);
}).observe({ type: "resource" });
