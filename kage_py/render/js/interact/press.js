// Does one thing to the page, waits for its answer, and keeps that from reaching the site or leaving the page.
// The crawler guards the network. It is asked through `kage.ask`, whose requests render/controls.py lists.

const REACTION = 600; // ms of page time for its loops to react
const LONGEST_TIMER = 1500; // a longer one turns a slide show or hides a message again, and is no part of the answer
const LONGEST_UNCHECKED = 500; // ms; the crawler takes what has been recorded only when it is asked something

const { activity, changes } = kage;
let current = {}; // the outcome of the action under way
let actions = 0;
let isReading = false;
let answerCrawler;
let resume;
let askedAt = 0;

// The same for as long as nothing has been done to the page, and it has done nothing.
kage.moment = () => actions + activity.changes;

kage.ask = (request) =>
  kage.promise((done) => {
    resume = done;
    askedAt = kage.real.now();
    answerCrawler(request);
  });

// Runs `work` until it asks something of the crawler, and resolves to that request. The next call lets it go on.
kage.runUntilAsked = (work) =>
  kage.promise((done, fail) => {
    answerCrawler = done;
    kage.onFailure = fail;
    if (resume) resume();
    else work().then(() => answerCrawler("done"), (error) => kage.onFailure(error));
  });

// Only the crawler sees every request, such as an import() or a `new Image`, so it has the last word.
// For a press that repeats.js knows, it gives that later, for several at once.
async function settle(gesture, element) {
  const repeat = new kage.Repeat(gesture, element);
  if (activity.unchecked && (!repeat.makesNoRequest || kage.real.now() - askedAt > LONGEST_UNCHECKED)) await kage.ask("check");
  const { changes: count, requests } = activity;
  repeat.noteStart();
  kage.wake(REACTION);
  actions++;
  const top = scrollY;
  gesture(element);
  if (scrollY !== top) await kage.nextFrame(); // or the page would answer this scroll during the next press
  await kage.isIdle();
  const isWaiting = kage.clock.hasWork() || kage.hasJobs() || activity.requests !== requests;
  const isUntouched = activity.changes === count && !isWaiting;
  if (!isUntouched && !isWaiting) repeat.noteFirstChanges();
  let isSettled = isUntouched || repeat.isComplete;
  if (!isSettled && activity.requests === requests) isSettled = await kage.settle(1);
  if (isSettled && repeat.makesNoRequest) activity.unchecked++;
  else await kage.ask(isSettled ? "check" : "wait");
  const loading = isUntouched ? [] : kage.imagesIn(document).filter((image) => !image.complete && image.loading !== "lazy");
  for (const image of loading) image.decode().catch(() => {}); // which settling waits for
  if (loading.length) await kage.ask("wait");
  repeat.noteEnd();
}

// A request that may not be sent is first held, and then refused. If that changes the page, it shows our refusal.
async function dependsOnHeldRequests() {
  const { count } = changes;
  await kage.ask("refuse");
  return changes.count !== count || changes.showLoading();
}

const isRoute = (url) => /^#[/!]/.test(url.hash) && url.hash !== location.hash;

// A change of the query or the fragment is a state of this page. So is a hash route, while we step through slides.
function noteNavigation(event) {
  const { sameDocument, url } = event.destination;
  const target = new URL(url);
  const isState = target.pathname === location.pathname && (!isRoute(target) || current.isStep) && !(current.isLink && target.search !== location.search);
  if (sameDocument && (isState || event.navigationType === "traverse")) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  const isForm = event.formData || event.sourceElement?.matches("form,button,input");
  if (event.navigationType === "reload" || url === location.href) current.reloads = true;
  else if (isForm) current.needsSite = true;
  else noteAddress(url, sameDocument);
}

function noteAddress(url, isInApp) {
  if (/^https?:/.test(url) && !current.url) Object.assign(current, { url, isInApp });
}

// Smooth scrolling takes real time, and we would not see where it ends.
function scrollAtOnce(_self, [options, ...rest]) {
  return activity.isPressing && typeof options === "object" ? [{ ...options, behavior: "instant" }, ...rest] : undefined;
}

const key = (name, keyCode) => (element) =>
  element.dispatchEvent(new KeyboardEvent("keydown", { key: name, code: name, keyCode, which: keyCode, bubbles: true, composed: true, cancelable: true }));
const pointer = (...types) => (element) => {
  for (const type of types) element.dispatchEvent(new PointerEvent(type, { bubbles: !/enter|leave/.test(type), composed: true, pointerType: "mouse" }));
};

const rereadAddress = () => dispatchEvent(new PopStateEvent("popstate", { state: history.state }));

kage.gestures = {
  click: kage.press,
  hover: pointer("pointerover", "pointerenter", "mouseover", "mouseenter", "pointermove", "mousemove"),
  unhover: pointer("pointerout", "pointerleave", "mouseout", "mouseleave"),
  escape: key("Escape", 27),
  pageDown: key("PageDown", 34),
  arrowRight: key("ArrowRight", 39),
};

kage.stopPressing = () => {};
kage.startPressing = () => {
  const pressing = new AbortController();
  const endless = document.getAnimations().filter((each) => each.playState === "running" && each.effect?.getComputedTiming().endTime === Infinity);
  const [{ open }, { clipboard }] = [window, navigator];
  const cancelLongTimers = kage.clock.startStepping(LONGEST_TIMER);
  kage.silence();
  activity.isPressing = true;
  kage.real.listen(navigation, "navigate", noteNavigation, { capture: true, signal: pressing.signal });
  kage.real.listen(window, "submit", (event) => event.preventDefault(), { capture: true, signal: pressing.signal });
  kage.before(window, "open", (_self, [url]) => noteAddress(URL.parse(url ?? "about:blank", document.baseURI)?.href ?? "", false));
  for (const owner of kage.scrollsAtOnce ? [] : [window, Element.prototype]) {
    for (const name of ["scroll", "scrollTo", "scrollBy", "scrollIntoView"]) kage.before(owner, name, scrollAtOnce);
  }
  kage.scrollsAtOnce = true;
  if (clipboard) clipboard.writeText = clipboard.write = async () => void (current.copies = true);
  for (const animation of endless) animation.pause();
  kage.stopPressing = () => {
    pressing.abort();
    cancelLongTimers(); // such as the one behind "Deleted. Undo?"
    activity.isPressing = false;
    kage.onMutations = undefined;
    window.open = open;
    for (const name of ["write", "writeText"]) delete clipboard?.[name];
    for (const animation of endless) if (animation.playState === "paused") animation.play();
  };
};

// Returns the outcome: the `url` that the page wanted to go to, and whether it `reloads`, `copies` or `needsSite`.
// With `mayRead`, its requests for data are answered if they change nothing.
kage.act = async (gesture, element, { mayRead = false, isStep = false } = {}) => {
  if (mayRead !== isReading) await kage.ask(mayRead ? "allow reads" : "forbid reads");
  isReading = mayRead;
  const outcome = (current = { isStep, isLink: element.role === "link" });
  const { held, swallowed } = activity;
  await settle(gesture, element);
  outcome.wasHeld = activity.held > held || activity.swallowed > swallowed;
  if (outcome.wasHeld && (await dependsOnHeldRequests())) outcome.needsSite = true;
  current = {};
  // Some routers show the new page although the address did not change. This has them read the address again.
  if (outcome.isInApp && changes.any()) await settle(rereadAddress, element);
  return outcome;
};
