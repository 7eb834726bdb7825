// What is done to the main frame of every settled page, in one call to save round trips.

let hasMovedPointer = false;

// Returns whether lazy frames were woken, and whether anything waits to be scrolled to.
// Returns "again" if the page must first settle, since moving the pointer may have started scripts.
kage.prepare = (options) => {
  if (options.wake && !hasMovedPointer && (hasMovedPointer = kage.movePointer())) return "again";
  kage.removeOverlays(options);
  kage.fixLinkBase();
  if (options.interact) kage.model.start();
  return [kage.wakeFrames(), options.wake && kage.waitingForScroll().length > 0];
};
