// What is done to the main frame of every settled page, in one call to save round trips.

let hasMovedPointer = false;
kage.onNewPage(() => (hasMovedPointer = false));

// The answer tells the crawler what to do next: to load the page anew with `harmfulTimers` suspended, to let it settle
// and ask `again`, to wait for lazy frames, or to scroll.
kage.prepare = (options) => {
  const harmfulTimers = kage.harmfulTimers();
  if (options.suspendsTimers && harmfulTimers.length) return { harmfulTimers };
  if (options.wake && !hasMovedPointer && (hasMovedPointer = kage.movePointer())) return { again: true };
  kage.removeOverlays(options);
  kage.fixLinkBase();
  if (options.interact && kage.hasScripts()) kage.model.start();
  return { wokeFrames: kage.wakeFrames(), scrolls: options.wake && kage.waitingForScroll().length > 0 };
};
