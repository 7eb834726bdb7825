// Waits until the page has nothing left to do. The crawler calls this whenever no request is in flight.

const QUIET = 50; // covers work that leaves no trace, such as a message between frames
const LONGEST_ANIMATION = 5000;
const LONGEST_UNREST = 1500; // a page that keeps changing without any timer is saved as it is
const LAST_TURN = 500;
const LONGEST_SLICES = 200; // ms to wait for an idle moment before checking again

const finished = new WeakSet();
let animationRounds = 0;
let unrestSince;
let hadLastTurn = false;
kage.onNewPage(() => (hadLastTurn = false));

// Jumping to the end fires the events that pages chain further work to.
function finishAnimations() {
  const running = kage.animations().filter((animation) => {
    const { endTime } = animation.effect?.getComputedTiming() ?? {};
    return animation.playState === "running" && endTime <= LONGEST_ANIMATION && !finished.has(animation);
  });
  if (!running.length || ++animationRounds > 10) return false;
  for (const animation of running) {
    finished.add(animation);
    if (animation.playbackRate) animation.finish();
  }
  return true;
}

kage.finishAnimations = finishAnimations;

const shadowRoots = [];
kage.onRoot((root) => root !== document && shadowRoots.push(new WeakRef(root)));
kage.animations = () => document.getAnimations().concat(shadowRoots.flatMap((root) => root.deref()?.getAnimations() ?? []));

// Frameworks render in slices that change nothing until the last, and a background task runs only after that.
// requestIdleCallback will not do: now and then a tab has no idle time for the rest of its life.
kage.isIdle = () =>
  kage.promise((done) => {
    const limit = kage.real.setTimeout(() => done(window !== top), LONGEST_SLICES);
    kage.real.postTask(() => done(true, kage.real.clearTimeout(limit)), { priority: "background" });
  });

kage.canWait = () => !matchMedia("(scripting: none)").matches;

// Something new is about to happen to the page, so its loops get `ms` to react.
kage.wake = (ms) => {
  kage.clock.grant(ms);
  animationRounds = 0;
  unrestSince = undefined;
};

function takeLastTurn() {
  if (hadLastTurn) return false;
  hadLastTurn = true;
  kage.clock.grant(LAST_TURN);
  return kage.clock.hasWork();
}

async function staysCalm(changes, quiet) {
  const remaining = kage.activity.lastChange + quiet - kage.real.now();
  if (remaining > 0) await kage.sleep(remaining);
  return (!quiet || (await kage.isIdle())) && kage.activity.changes === changes && !kage.clock.hasWork();
}

// Resolves to true once the page is settled, or to false when the crawler should look at the network again.
kage.settle = async (quiet = QUIET) => {
  if (!kage.canWait()) return true;
  const { activity } = kage;
  const { requests } = activity;
  const began = kage.real.now();
  const asked = () => activity.requests !== requests;
  kage.observeDocument();
  while (!asked() && kage.real.now() - began < 1000) {
    if (document.readyState !== "complete" || kage.hasJobs()) {
      if (activity.isPressing && kage.real.now() - began > 20) break; // the crawler may be holding the request
      await kage.sleep(10);
      continue;
    }
    if (activity.isPressing && !kage.clock.hasWork()) finishAnimations(); // which spares the frame at their start
    const { changes } = activity;
    await kage.nextFrame();
    if (activity.isPressing) await kage.isIdle();
    if (asked() || kage.hasJobs()) continue;
    if ((await kage.clock.skip()) || finishAnimations() || takeLastTurn()) unrestSince = undefined;
    else if (await staysCalm(changes, quiet)) return !asked();
    else if (!asked() && kage.real.now() - (unrestSince ??= kage.real.now()) > LONGEST_UNREST) return true;
  }
  if (asked()) unrestSince = undefined;
  return false;
};

kage.settleForCrawler = (lacksAnswers, held) => {
  Object.assign(kage.activity, { lacksAnswers, held });
  return kage.settle();
};

// Waits, in real time and with all timers running, until the page has not changed for `ms`.
kage.stayQuiet = async (ms, longest) => {
  if (!kage.canWait()) return;
  const began = kage.real.now();
  let changed = began;
  kage.onMutations = () => (changed = kage.real.now());
  kage.clock.setMode("free");
  while (kage.real.now() < Math.min(changed + ms, began + longest)) await kage.sleep(25);
  kage.clock.setMode("bounded");
  kage.onMutations = undefined;
};
