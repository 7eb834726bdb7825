// Follows what a page and each of its workers say to each other. Many sites have a worker build the same search index
// on every page. Where earlier pages got the same replies to the same messages, we give those and leave the worker idle.

const MOST_MESSAGES = 20; // in both directions
const NEXT_MESSAGE = 300; // ms to wait for the message with which earlier pages went on

const { stringify, parse } = JSON;
const { memo } = kage;
const { postMessage } = Worker.prototype;
const cookiesOf = kage.getter(Document, "cookie");
const byWorker = new Map();
const finalReplies = new WeakSet();
let hasOtherChannel = false;

function isPlain(value, seen) {
  if (typeof value !== "object" || value === null) return value === null || /string|boolean/.test(typeof value) || (Number.isFinite(value) && !Object.is(value, -0));
  const isBare = Array.isArray(value) ? Object.keys(value).length === value.length : Object.getPrototypeOf(value) === Object.prototype;
  return isBare && !seen.has(value) && seen.add(value) && Object.values(value).every((each) => isPlain(each, seen));
}

// Undefined for a message that JSON would change, as it does a Map or an object that appears twice.
const textOf = (message) => (isPlain(message, new Set()) ? stringify(message) : undefined);

class Conversation {
  turns = []; // for each message, its key and how many replies came before it
  replies = []; // that the page has got, from either source
  withheld = []; // messages that the worker has not got
  workerReplies = 0;
  isLive = false; // the worker has got a message, and so must get all later ones
  isUnreadable = window !== top || origin === "null"; // only the main frame gets facts, and a sandbox hides the cookies
  isTerminated = false;
  hasMissedWork = false; // it was ended before it got the messages that were withheld

  constructor(worker, [url, options]) {
    this.worker = worker;
    this.key = memo.digest(stringify([new URL(url, document.baseURI), options]));
    kage.real.listen(worker, "message", (event) => event.isTrusted && this.hear(event));
    kage.real.listen(worker, "error", () => (this.isUnreadable = true));
  }

  // Returns whether the message is withheld for now.
  say(message, transfer) {
    kage.real.clearTimeout(this.timeout);
    const text = this.follow(message, (transfer?.transfer ?? transfer)?.length);
    if (!this.isUnreadable) {
      this.key = memo.digest(this.key + cookiesOf(document) + text); // the worker's requests carry the cookies
      this.turns.push({ key: this.key, earlier: this.replies.length });
    }
    const fact = !this.isLive && !this.isUnreadable && !hasOtherChannel && memo.get(this.key);
    if (!fact) this.release();
    const hasCaughtUp = !this.withheld.length && this.workerReplies >= this.replies.length;
    if (!fact && hasCaughtUp) return false;
    memo.isMisled ||= text === undefined; // it has to wait, and we cannot keep it
    if (text !== undefined) this.withheld.push({ text, earlier: this.replies.length });
    if (fact) this.replay(this.key, parse(fact));
    return true;
  }

  async replay(key, { replies, isLast }) {
    await kage.nextTask();
    while (this.replies.length < replies.length && !this.isLive && !this.isTerminated) {
      const text = replies[this.replies.length];
      const event = new MessageEvent("message", { data: parse(text) });
      if (this.replies.push(text) === replies.length && isLast) finalReplies.add(event);
      this.worker.dispatchEvent(event);
      await kage.nextTask();
    }
    // Earlier pages went on here, so what the worker would have said to a silent page is unknown.
    if (!isLast && key === this.key) this.timeout = kage.real.setTimeout(() => this.release(), NEXT_MESSAGE);
  }

  // The worker gets each message only once it has given the replies that the page had when it sent that.
  release() {
    if (this.isTerminated) return;
    this.isLive = true;
    while (this.withheld[0]?.earlier <= this.workerReplies) {
      kage.expectReply(this.worker);
      postMessage.call(this.worker, parse(this.withheld.shift().text));
    }
  }

  noteTermination() {
    this.isTerminated = true;
    this.hasMissedWork ||= this.withheld.length > 0;
    this.withheld = [];
  }

  hear(event) {
    const text = this.follow(event.data, event.ports.length);
    const at = this.workerReplies++;
    if (at < this.replies.length) {
      event.stopImmediatePropagation(); // the memo has given it
      memo.isMisled ||= text !== this.replies[at];
    } else this.replies.push(text);
    if (this.isLive) this.release();
  }

  follow(message, hasTransfer) {
    const text = this.isUnreadable || hasTransfer ? undefined : kage.attempt(textOf, message); // it may nest too deep
    this.isUnreadable ||= text === undefined || this.turns.length + this.replies.length > MOST_MESSAGES;
    return text;
  }

  // A message that got no reply of its own is no fact: the reply may have been slow.
  note() {
    for (const [at, { key, earlier }] of this.turns.entries()) {
      const next = this.turns[at + 1];
      const replies = this.replies.slice(0, next?.earlier);
      memo.note(key, replies.length > earlier && !this.isUnreadable && !hasOtherChannel ? stringify({ replies, isLast: !next && !this.isTerminated }) : "");
    }
  }
}

kage.afterNew("Worker", (worker, args) => byWorker.set(worker, new Conversation(worker, args)));
Worker.prototype.postMessage = new Proxy(postMessage, {
  apply: (original, worker, args) => (byWorker.get(worker)?.say(...args) ? undefined : Reflect.apply(original, worker, args)),
});

kage.after(Worker.prototype, "terminate", (worker) => byWorker.get(worker)?.noteTermination());

const all = () => [...byWorker.values()];

// A worker may also leave its results in a database, or broadcast them.
function noteOtherChannel() {
  hasOtherChannel = true;
  memo.isMisled ||= all().some(({ withheld, hasMissedWork }) => withheld.length || hasMissedWork);
}
kage.onDatabase(noteOtherChannel);
kage.afterNew("BroadcastChannel", noteOtherChannel);

kage.workers = {
  isFinalReply: (event) => finalReplies.has(event),

  // Call at the end. Pages with the same digests have had the same conversations. Null if one could not be followed.
  finish() {
    for (const each of all()) each.note();
    memo.isMisled ||= all().some(({ isLive, withheld }) => isLive && withheld.length);
    if (all().some(({ isUnreadable }) => isUnreadable || hasOtherChannel)) return null;
    return all().map(({ key, replies, isTerminated }) => `${key} ${isTerminated} ${memo.digest(replies.join())}`);
  },

  exist: () => byWorker.size > 0,
  terminate: () => byWorker.keys().forEach((worker) => worker.terminate()),
};
