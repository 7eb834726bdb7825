// The page's timers and clock. While nothing else is pending, we skip to the next timer instead of waiting for it.

const HORIZON = 3500; // the longest delay that we wait for, and how long one timer may repeat
const MOST_SKIPPED = 7000; // for all timers together
const LONG = 1000; // from here on, a timer may be meant for the reader and not for the page's own work
const FRAME = 16;
const SLOW_FRAME = 1.5;
const FEWEST_FRAMES = 5; // in one grant, however slow: an animation may take a few before it changes anything

const timers = new Map();
const habits = new Map(); // a habit is all timers of one callback source and rough delay, with the page time that they have used
let suspended = new Set(); // the names of timers that never run
let longest = Infinity;
let lastId = 0;
let skipped = 0;
let skipLimit = MOST_SKIPPED;
let frameLength = FRAME;
let mode = "bounded"; // or "free": no timer is suspended; or "stopped": none runs
// While controls are pressed, only `skip` fires timers, and in the order that they would have if all work took no time.
// Otherwise the speed of the machine would decide what is recorded.
let isStepped = false;
let virtualNow = 0; // ms, by that reckoning

const now = () => kage.real.now() + skipped;
const virtualDue = (isFrame, delay) => virtualNow + (isFrame ? FRAME : delay); // however slow frames have become
const sourceOf = Function.prototype.call.bind(Function.prototype.toString);
const isIgnored = (timer) => timer.delay > longest || suspended.has(timer.name);
const isDue = (timer) => timer.habit.spent + timer.delay <= HORIZON && !isIgnored(timer);
// A loop that has used up its time is suspended, so that the page holds still and comes out the same on each visit.
const runs = (timer) => mode === "free" || (mode === "bounded" && ((timer.delay > HORIZON && !isIgnored(timer)) || isDue(timer)));

function disarm(timer) {
  (timer.isFrame ? kage.real.cancelFrame : kage.real.clearTimeout)(timer.handle);
}

function arm(timer) {
  disarm(timer);
  if (isStepped || !runs(timer)) return;
  const ring = () => fire(timer);
  timer.handle = timer.isFrame ? kage.real.requestFrame(ring) : kage.real.setTimeout(ring, Math.ceil(timer.due - now()));
}

function fire(timer) {
  const { habit } = timer;
  if (timer.name) kage.clock.beforeLongTimer(timer);
  const time = now();
  // Timers that run side by side spend the same time once.
  habit.spent += Math.min(timer.isFrame ? frameLength : Math.max(timer.delay, 1), time - habit.lastFired + 0.01);
  habit.lastFired = time;
  virtualNow = Math.max(virtualNow, timer.virtualDue);
  disarm(timer);
  if (timer.repeats) {
    Object.assign(timer, { due: time + timer.delay, virtualDue: virtualDue(timer.isFrame, timer.delay) });
    arm(timer);
  } else timers.delete(timer.id);
  kage.touch();
  const { requests, answers } = kage.activity;
  habit.answers = answers;
  try {
    Reflect.apply(timer.callback, window, timer.isFrame ? [time] : timer.args);
  } catch (error) {
    reportError(error);
  }
  habit.polls ||= requests !== kage.activity.requests;
  // If animation frames are slow, run fewer. One slow frame may be only a busy machine.
  habit.slowRuns = now() - time > SLOW_FRAME ? habit.slowRuns + 1 : 0;
  if (timer.isFrame && habit.slowRuns >= 3) kage.clock.slowFrames();
}

// Behind a wrapper, as in Angular, all callbacks have the same source. So a timer set after new data starts a new habit.
function habitOf(key, delay) {
  const habit = habits.get(key);
  const isAnother = habit && habit.spent + delay > HORIZON && !habit.polls && habit.answers < kage.activity.answers;
  if (!habit || isAnother) habits.set(key, { spent: 0, slowRuns: 0, lastFired: -Infinity, answers: kage.activity.answers });
  return habits.get(key);
}

function add(handler, wait, traits) {
  // oxlint-disable-next-line no-eval -- a timer may be given source text
  const callback = typeof handler === "function" ? handler : () => window.eval(String(handler));
  const delay = Math.max(wait | 0, traits.repeats ? 4 : 0);
  const habit = habitOf(`${Object.keys(traits)} ${Math.clz32(delay)} ${sourceOf(callback)}`, delay);
  const timer = { id: ++lastId, callback, delay, due: now() + delay, virtualDue: virtualDue(traits.isFrame, delay), habit, ...traits };
  if (delay >= LONG) {
    timer.name = `${delay} ${sourceOf(callback).slice(0, 300)}`; // the same on the next load
    kage.clock.longTimers++;
  }
  timers.set(timer.id, timer);
  arm(timer);
  return timer.id;
}

function remove(id, isFrame) {
  const timer = timers.get(Number(id));
  if (!timer || Boolean(timer.isFrame) !== isFrame) return;
  disarm(timer);
  timers.delete(timer.id);
}

const replace = (owner, name, body) => {
  owner[name] = new Proxy(owner[name], { apply: (_original, _self, args) => body(...args) });
};
replace(window, "setTimeout", (handler, wait, ...args) => add(handler, wait, { args }));
replace(window, "setInterval", (handler, wait, ...args) => add(handler, wait, { args, repeats: true }));
replace(window, "requestAnimationFrame", (callback) => add(callback, frameLength, { isFrame: true }));
replace(window, "clearTimeout", (id) => remove(id, false));
replace(window, "clearInterval", (id) => remove(id, false));
replace(window, "cancelAnimationFrame", (id) => remove(id, true));
replace(window, "cancelIdleCallback", (id) => remove(id, false));
replace(window, "requestIdleCallback", (callback) => {
  let end;
  const timeRemaining = () => Math.max(0, (end ??= now() + 50) - now());
  return add(callback, 1, { args: [{ didTimeout: false, timeRemaining }] });
});

const realDate = Date.now;
const dateNow = () => realDate() + Math.floor(skipped);
replace(Performance.prototype, "now", now);
replace(Date, "now", dateNow);
window.Date = Date.prototype.constructor = new Proxy(Date, {
  construct: (original, args, target) => Reflect.construct(original, args.length ? args : [dateNow()], target),
});

function earliest() {
  const order = isStepped ? "virtualDue" : "due";
  let first;
  for (const timer of timers.values()) {
    if (isDue(timer) && timer.due - now() <= skipLimit - skipped && !(first?.[order] <= timer[order])) first = timer;
  }
  return mode === "stopped" ? undefined : first;
}

function skipTo(moment) {
  const gap = Math.max(0, moment - now());
  skipped += gap;
  for (const timer of timers.values()) if (!isDue(timer)) timer.due += gap;
}

kage.clock = {
  longTimers: 0, // how many have been set
  hasTimers: () => [...timers.values()].some((timer) => !isIgnored(timer)),
  isPending: (habit) => [...timers.values()].some((timer) => timer.habit === habit),
  hasWork: () => earliest() !== undefined,

  // Fires timers in order until the page needs the network or a real frame. Returns whether any fired.
  async skip() {
    const { activity } = kage;
    const [{ requests, mutations }, top] = [activity, scrollY];
    const began = kage.real.now();
    let fired = 0;
    for (let timer; (timer = earliest()); fired++) {
      // A page counts on its observers having reported before any but the shortest timer.
      const needsFrame = isStepped ? timer.delay > FRAME && (activity.mutations !== mutations || scrollY !== top) : timer.due - now() > 100;
      if (fired && ((needsFrame && !timer.isFrame) || requests !== activity.requests || kage.hasJobs())) break;
      if (fired && kage.real.now() - began > 60) break;
      skipTo(timer.due);
      fire(timer);
      await kage.nextTask();
      // A browser works out styles between frames, and only then does a transition start. This call does the same.
      if (timer.isFrame && isStepped) document.getAnimations();
    }
    if (fired) timers.forEach(arm);
    return fired > 0;
  },

  // Gives suspended loops `ms` more, to notice what has happened since.
  grant(ms) {
    skipLimit = Math.max(skipLimit, skipped + HORIZON);
    const shareOf = (timer) => (timer.isFrame && ms ? Math.max(ms, FEWEST_FRAMES * frameLength) : ms);
    const pending = new Map([...timers.values()].map((timer) => [timer.habit, shareOf(timer)]));
    // A habit with no pending timer was not a loop, so it starts from zero.
    for (const habit of new Set([...habits.values(), ...pending.keys()])) habit.spent = pending.has(habit) ? Math.min(habit.spent, HORIZON - pending.get(habit)) : 0;
    for (const timer of timers.values()) if (timer.delay <= ms) arm(timer);
  },

  // Gives all timers the time that they have on a page that has just been loaded.
  renew() {
    [skipLimit, longest, frameLength, isStepped] = [skipped + MOST_SKIPPED, Infinity, FRAME, false];
    for (const { habit } of timers.values()) habit.spent = 0;
    habits.clear();
    timers.forEach(arm);
  },

  pass: (ms) => skipTo(now() + ms),

  suspend(names) {
    suspended = new Set(names);
    timers.forEach(arm);
  },

  // Timers longer than `ms` are ignored. Returns a function that cancels those of them which have been set since.
  startStepping(ms) {
    const earlier = lastId;
    [longest, isStepped] = [ms, true];
    for (const timer of timers.values()) timer.virtualDue = virtualDue(timer.isFrame, timer.delay);
    timers.forEach(arm);
    return () => timers.forEach((timer) => timer.id > earlier && isIgnored(timer) && remove(timer.id, false));
  },

  slowFrames() {
    frameLength = 200;
  },

  setMode(next) {
    mode = next;
    timers.forEach(arm);
  },
};
