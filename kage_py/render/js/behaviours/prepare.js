// What is done to the main frame of every settled page, in one call to save round trips.

// Returns whether lazy frames were woken, and whether the page hides content until it is scrolled.
kage.prepare = (options) => {
  kage.removeOverlays(options);
  kage.fixLinkBase();
  if (options.interact) kage.model.start();
  return [kage.wakeFrames(), kage.hidesUntilScrolled() || kage.pictures.needScrolling()];
};
