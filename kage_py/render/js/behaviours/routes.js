// Moves a running single-page app from route to route, and tells what each move touched. See render/in_app.py.

const PATIENCE = 3000; // ms for the app to come back to a state that it has shown before
const STANDSTILL = 500; // ms without a change, after which it is not going to
const NOT_FOLLOWED = "video,audio,iframe,frame,object,embed"; // our scripts keep what they know of these for good

const { stringify } = JSON;
let home; // the URL, state and warnings of the route that the app was started at
let page; // the same for the route that is being saved
let records = [];
let hasLeft = false;

const markup = () => kage.roots().map((root) => (root === document ? document.documentElement.outerHTML : root.innerHTML)).join();

// All that one page could leave behind for the next, as far as it can be seen.
const state = () =>
  markup() + stringify([kage.sheets.edits, document.adoptedStyleSheets.length, document.fonts.size, document.cookie, localStorage, sessionStorage, location.href]);

function navigate(url) {
  const isHashRoute = url.split("#")[0] === location.href.split("#")[0];
  document.activeElement?.blur();
  scrollTo({ left: 0, top: 0, behavior: "instant" });
  kage.seedRandom(new URL(url));
  kage.clock.renew();
  kage.wake(0);
  if (isHashRoute) return location.replace(url.includes("#") ? url : `${url}#`);
  kage.real.replaceState(null, "", url);
  return dispatchEvent(new PopStateEvent("popstate", { state: null }));
}

async function reaches(goal) {
  const began = kage.real.now();
  navigate(goal.url);
  await kage.nextTask();
  for (let seen; kage.real.now() - began < PATIENCE && !hasLeft; await kage.settle(0)) {
    if (seen !== (seen = kage.activity.changes) && state() === goal.state) return true;
    if (!kage.hasJobs() && kage.real.now() - Math.max(began, kage.activity.lastChange) > STANDSTILL) break;
  }
  return false;
}

const pathOf = (node) => (node.parentNode ? `${pathOf(node.parentNode)}>${node.localName}.${node.parentNode === document.head ? "" : [...node.parentNode.children].indexOf(node)}` : "");

// Only nodes that outlive the move can carry something over from another page.
function touched() {
  const added = new Set(records.flatMap(({ addedNodes }) => [...addedNodes]));
  const isOld = (node) => !node || (!added.has(node) && isOld(node.parentNode ?? node.host));
  const names = records.filter(({ target }) => target.isConnected && isOld(target)).map(({ target, attributeName }) => `${pathOf(target)} ${attributeName}`);
  return [...new Set(names)].sort();
}

kage.routes = {
  // Call once the app has started, and has settled. Returns what it shows.
  noteHome() {
    home = { url: location.href, width: innerWidth, state: state(), sheetEdits: kage.sheets.edits, warnings: [...kage.warnings], details: { ...kage.details } };
    kage.real.listen(navigation, "navigate", (event) => {
      if (event.destination.sameDocument || kage.activity.isPressing) return;
      event.preventDefault();
      hasLeft = true;
    });
    return markup();
  },

  open(url) {
    kage.startAnew();
    kage.warnings = new Set(home.warnings);
    kage.details = { ...home.details };
    records = [];
    kage.onMutations = (more) => records.push(...more);
    navigate(url);
  },

  // Call once the route has settled. Routes with the same answer came about in the same way; null is for a doubtful one.
  notePage(url) {
    kage.onMutations = undefined;
    page = { url, state: state() };
    const changes = touched();
    const hasMedia = kage.select(NOT_FOLLOWED).length || kage.fetched.manifests().length || kage.fetched.pdfs().length;
    if (!changes.length || hasLeft || hasMedia || kage.sheets.edits !== home.sheetEdits || kage.hasLivePeers()) return null;
    const scripts = [...document.scripts].map(({ src }) => src); // a relative one may not be found from this address
    return stringify([changes, scripts, location.href === url, kage.hasUsedRandom, [...new Set(kage.listeners.onPage().flat())].sort()]);
  },

  // Whether the app comes back to its start, shows the page a second time just as the first, and comes back again.
  async retraces() {
    kage.stopPressing();
    for (let frames = 0; innerWidth < home.width && frames < 60; frames++) await kage.nextFrame();
    for (const goal of [home, page, home]) if (!(await reaches(goal))) return false;
    return true;
  },

  isAtHome: () => !hasLeft && state() === home.state,
};
