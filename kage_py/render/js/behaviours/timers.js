// Finds the timers that take content away: one that turns a slide show, and one that removes a notice.
// That shows only once they have run, so the crawler then loads the page again with them suspended.

const FEWEST_WORDS = 3; // of a notice
const MOST_GROWTH = 3; // a slide is about as long as the one before it, and content is far longer than its placeholder

const { appearance, activity } = kage;
const effects = []; // what followed each long timer, up to the next one
let latest; // the page as it was last looked at
let isWatching = window === top;
kage.onNewPage(() => {
  effects.length = 0;
  isWatching = true;
});

// Digits are left out, or a clock would be a slide show.
const wording = ({ text, content }) => (text ? text.replace(/\d+/g, (digits) => (text.length > 15 ? digits : "")) : content);
const length = (items) => items.reduce((sum, { text }) => sum + (text.length || 20), 0);
const isContent = ({ text, element }) => (text ? /\p{L}/u.test(text) && !appearance.saysLoading(text) : element.localName !== "svg");

function look() {
  if (latest?.mutations === activity.mutations) return latest;
  kage.finishAnimations();
  const cover = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  const splash = cover && kage.ancestry(cover).find((each) => /fixed|absolute/.test(getComputedStyle(each).position) && kage.screenShare(each) > 0.5);
  latest = { mutations: activity.mutations, items: appearance.of([document.body]), splash };
  return latest;
}

function closeEffect() {
  const effect = effects.at(-1);
  if (!effect || effect.lost) return;
  const { lost, gained } = appearance.compare(effect.before.items, look().items, wording);
  const isAlone = effect.requests === activity.requests && effect.longTimers === kage.clock.longTimers;
  Object.assign(effect, { lost: lost.filter(isContent), gained, isAlone });
}

kage.clock.beforeLongTimer = (timer) => {
  if (!isWatching || !document.body || document.readyState === "loading") return;
  closeEffect();
  effects.push({ timer, before: look(), requests: activity.requests, longTimers: kage.clock.longTimers });
};

const swaps = ({ lost, gained }) => lost.length > 0 && gained.length > 0 && length(gained) <= MOST_GROWTH * length(lost);
const onlyAdds = ({ lost, gained }) => !lost.length && gained.length > 0;

function removesNotice({ lost, gained, isAlone, before }) {
  const words = lost.filter(({ element }) => !before.splash?.contains(element)).flatMap(({ text }) => text.match(/\S+/g) ?? []);
  return isAlone && !gained.length && words.length >= FEWEST_WORDS;
}

// Returns the names of those timers. Call once, when the page has first settled.
kage.harmfulTimers = () => {
  if (!isWatching) return [];
  isWatching = false;
  closeEffect();
  // A slide may still be moving when the next timer runs, so any loop that brought nothing may be the one that moved it.
  const useful = new Set(effects.filter(onlyAdds).map(({ timer }) => timer.habit));
  const loops = effects.filter(({ timer }) => kage.clock.isPending(timer.habit) && !timer.habit.polls && !useful.has(timer.habit));
  const harmful = [...(loops.length && effects.some(swaps) ? loops : []), ...effects.filter(removesNotice)];
  return [...new Set(harmful.map(({ timer }) => timer.name))];
};
