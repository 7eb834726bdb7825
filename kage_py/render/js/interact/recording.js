// The list of records that rewrite/replay.js plays, which also says what each field means. And what we have left to spend.

const MOST_CONTROLS = 400;
const NEAR = 40; // pixels between a popup and the control that it belongs to

const { model, changes } = kage;
const records = [];
const patches = {};
let tried = 0;
let began;
let deadline;

function touches(a, b) {
  const gap = Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom);
  return gap > -NEAR / 4 && gap < NEAR;
}

kage.recording = {
  records,
  patches, // attributes to add to the saved page, by node

  start(ms) {
    began = kage.real.now();
    deadline = began + ms;
  },

  add: (record) => records.push(record) - 1,

  patch(entry, name, value) {
    (patches[entry.id] ??= {})[name] = value;
  },

  hasTime: () => kage.real.now() < deadline,

  // Counts one more control, if there is room. Outer controls matter more, so room is left for those that are `waiting`.
  admit(waiting) {
    const now = kage.real.now();
    const hasRoom = tried + waiting < MOST_CONTROLS && now + (waiting * 1.5 * (now - began)) / (tried || 1) < deadline;
    if (hasRoom) tried++;
    else this.warnOfLimit();
    return hasRoom;
  },

  warnOfLimit: () => kage.warnings.add("has more controls than could be recorded"),

  warnOfSite: (label) => kage.warnSteadily("has controls that work only on the live site", label),

  // A popup is placed for one scroll position and window size, so the copy has to move it to its control.
  placement(element, panel) {
    const box = kage.appearance.layerOf(panel);
    const record = { panel: changes.use(model.of(panel)) };
    if (!box || !model.isWritten(box) || box.contains(element) || box.matches("[aria-modal=true],.offcanvas") || kage.screenShare(box) > 0.5) return record;
    const [from, to] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
    return touches(from, to) ? { ...record, anchored: [changes.use(model.of(box)), Math.round(to.x - from.x), Math.round(to.y - from.y)] } : record;
  },
};
