// Repairs for what a script sized or moved: carousels that only a drag turns, and the page at the width of a phone.

const PHONE_WIDTH = 600; // replay.js uses the phone's record up to this width

const { model, changes, controls, recording, listeners } = kage;

const hasFixedWidth = (element) => element.style.width.endsWith("px") && Number.parseFloat(element.style.width) > innerWidth;
const clips = (element) => /hidden|clip/.test(getComputedStyle(element).overflowX);

// A row of slides that is cut off by its box.
function isTrack(element) {
  const box = element.parentElement;
  const [first, second] = element.children;
  if (!second || first.localName !== second.localName || box.scrollWidth < box.clientWidth * 1.2 || !clips(box) || box.matches("html,body")) return false;
  return first.offsetTop === second.offsetTop && first.offsetWidth > 100 && first.offsetHeight > 40;
}

// A script sized these once, for a wide window. On a phone it would have chosen less.
function capWidths() {
  if (!document.querySelector("meta[name=viewport i]") || document.documentElement.scrollWidth <= innerWidth) return;
  const isFree = (element) => kage.ancestry(element).slice(1, -2).every((each) => getComputedStyle(each).overflowX === "visible");
  for (const element of [...document.querySelectorAll("[style*=width]")].filter((each) => hasFixedWidth(each) && isFree(each))) element.style.maxWidth = "100%";
}

// A section that fades in when it is scrolled to is often hidden again on a resize.
function awaitsScrolling(element) {
  for (const fade of element.getAnimations()) if (fade instanceof CSSTransition) fade.finish(); // it may only just have begun
  const { opacity, position, visibility } = getComputedStyle(element);
  return (opacity < 1 || visibility === "hidden") && !/absolute|fixed/.test(position) && element.getBoundingClientRect().top > innerHeight / 2;
}

kage.narrow = {
  // Lets the reader scroll through the carousels that no recorded control moves.
  freeTracks() {
    const dragged = listeners.targetsOf("pointerdown", "mousedown", "touchstart").filter((each) => each instanceof HTMLElement);
    const tracks = new Set([...document.querySelectorAll("[style*=translate]"), ...dragged.flatMap((each) => [each, ...each.children])]);
    for (const track of tracks) {
      const box = model.of(track.parentElement);
      if (!box?.attributes || changes.restless.has(track) || !isTrack(track) || kage.widgets.movers([track]).length) continue;
      recording.patch(box, "style", `${box.attributes.get("style") ?? ""};overflow-x:auto!important;scrollbar-width:thin`);
    }
  },

  mayDiffer: () =>
    innerWidth > PHONE_WIDTH && (listeners.watchesWidth || listeners.has(window, "resize") || controls.hasHidden() || Boolean(document.querySelector("[style*=width]"))),

  // Records what the page's scripts change for a phone. Returns the index of that record, and the elements.
  async recordPhone() {
    await kage.act(() => scrollTo(0, 0), document.body, { mayRead: true });
    changes.forget();
    await kage.ask("narrow");
    for (let frames = 0; innerWidth > PHONE_WIDTH && frames < 60; frames++) await kage.nextFrame();
    await kage.nextFrame();
    const outcome = await kage.act(() => {}, document.body, { mayRead: true });
    capWidths();
    await kage.nextTask();
    changes.elements().filter(awaitsScrolling).forEach(changes.ignore);
    const steps = outcome.needsSite || outcome.url ? [] : changes.record();
    return [recording.add({ isPhone: true, steps }), changes.elements()];
  },
};
