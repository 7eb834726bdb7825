// The user's own steps: waiting for an element, and clicking "load more".

const MOST_CLICKS = 200;
const REACTION = 1000; // ms of page time for its timers to react to a click

// What we press must not take the tab elsewhere. "reload" lets a page start again, as after an age check.
let allowed;
kage.allowNavigation = (kinds) => (allowed = kinds);
if (window.navigation) {
  kage.real.listen(navigation, "navigate", (event) => {
    if (allowed && !event.destination.sameDocument && !allowed.includes(event.navigationType)) event.preventDefault();
  });
}

kage.hasMatch = (selector) => kage.select(selector).length > 0;

const size = () => kage.select("*").length + kage.textOf(document.documentElement).length;
const isReady = (element) => kage.isVisible(element) && !element.matches(":disabled,[aria-disabled=true],[aria-expanded=true]");

const spent = new WeakSet();
let last;
let clicks = 0;

// Clicks one match, and returns whether there was one. The crawler lets the page settle and calls again.
kage.clickNext = (selectors, hasTime) => {
  const now = size();
  if (last && now <= last.size) {
    spent.add(last.element);
    // It is a toggle, and our second click has folded up what the first one showed.
    if (now < last.size && last.isRepeat && isReady(last.element)) kage.press(last.element);
  }
  const element = selectors.flatMap(kage.select).find((each) => !spent.has(each) && isReady(each));
  if (element && (!hasTime || clicks >= MOST_CLICKS)) kage.warnings.add("--click stopped before its element was gone");
  if (!element || !hasTime || clicks >= MOST_CLICKS) {
    last = allowed = undefined;
    return false;
  }
  clicks++;
  last = { element, size: now, isRepeat: last?.element === element };
  kage.allowNavigation(["reload"]);
  kage.wake(REACTION);
  kage.press(element);
  return true;
};
