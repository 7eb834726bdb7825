// Controls that lead somewhere: to an address, which is noted without going there, or to a place on the page.

const MOST_OPTIONS = 200;
const OPTIONS_TRIED = 2; // before we conclude that a <select> holds no addresses

const { model, changes, recording } = kage;

// For a member, a plain button may be an action, whose address must not be requested.
const counts = ({ element, isPager }, { url, isInApp }) => url && (!kage.options.isMember || isInApp || element.role === "link" || isPager);

function placeAt(top) {
  const distance = (element) => Math.abs(element.getBoundingClientRect().top + scrollY - top);
  const places = [...document.querySelectorAll("[id],h1,h2,h3,h4,section")].filter((each) => model.isWritten(each) && kage.isVisible(each) && !kage.appearance.layerOf(each));
  return top ? places.reduce((best, each) => (distance(each) < distance(best) ? each : best), places[0]) : document.documentElement;
}

function choose(index) {
  return (select) => {
    select.selectedIndex = index;
    for (const type of ["input", "change"]) select.dispatchEvent(new Event(type, { bubbles: true }));
  };
}

kage.links = {
  // Returns whether the outcome of the press was a link.
  recordAddress(control, outcome, parent) {
    if (outcome.isInApp) changes.adoptRebuilt();
    if (!counts(control, outcome)) {
      if (outcome.url) recording.warnOfSite(control.label);
      return false;
    }
    const { entry } = control;
    control.isLink = true;
    const isAnchor = entry.attributes.has("href") && parent === undefined;
    if (isAnchor) recording.patch(entry, "href", outcome.url);
    else recording.add({ node: changes.use(entry), parent, link: changes.link(outcome.url) });
    return true;
  },

  // `top` is where the press scrolled the page to.
  recordPlace(entry, top, parent) {
    const place = placeAt(top);
    if (!place) return;
    if (entry.attributes.has("href") && place.id && parent === undefined) recording.patch(entry, "href", `#${place.id}`);
    else recording.add({ node: changes.use(entry), parent, place: changes.use(model.of(place)) });
  },

  // A <select> that goes to the chosen address at once.
  async recordOptions(control, parent) {
    const { entry } = control;
    const { options, selectedIndex } = entry.node;
    const links = {};
    let [misses, wasHeld] = [0, false];
    for (const { index, disabled } of [...options].slice(0, MOST_OPTIONS)) {
      if (index === selectedIndex || disabled || !recording.hasTime()) continue;
      const outcome = await kage.act(choose(index), entry.node);
      wasHeld ||= outcome.wasHeld;
      if (counts(control, outcome)) links[index] = changes.link(outcome.url);
      else if (!Object.keys(links).length && (++misses >= OPTIONS_TRIED || changes.any())) break;
    }
    if (Object.keys(links).length && options.length > MOST_OPTIONS) recording.warnOfLimit();
    if (!Object.keys(links).length && (wasHeld || changes.showText(entry.node))) recording.warnOfSite(entry.node.ariaLabel ?? options[selectedIndex]?.text);
    if (changes.any()) await kage.act(choose(selectedIndex), entry.node);
    if (Object.keys(links).length) recording.add({ node: changes.use(entry), parent, links });
    return Object.keys(links).length > 0;
  },
};
