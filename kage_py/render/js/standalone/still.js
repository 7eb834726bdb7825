// Hides what `kage diff --ignore` names in one frame of a copy, and stops what would move by itself.
// oxlint-disable-next-line no-unused-expressions -- Playwright calls this function
(ignored) => {
  const { shadowOf } = window[Symbol.for("kage")];
  const roots = [document];
  for (const root of roots) {
    roots.push(...[...root.querySelectorAll("*")].map(shadowOf).filter(Boolean));
    for (const selector of ignored) for (const element of root.querySelectorAll(selector)) element.style.setProperty("display", "none", "important");
    for (const marquee of root.querySelectorAll("marquee")) {
      const line = document.createElement("div"); // stop() would leave it wherever it has got to
      line.append(...marquee.childNodes);
      marquee.replaceWith(line);
    }
    for (const bar of root.querySelectorAll("progress:not([value])")) bar.value = 0;
    for (const drawing of root.querySelectorAll("svg:has(animate,animateMotion,animateTransform,set)")) {
      drawing.pauseAnimations();
      drawing.setCurrentTime(0);
    }
    // A film that is loading shows a spinner, so only its poster is left.
    for (const player of root.querySelectorAll("video,audio")) {
      player.removeAttribute("src");
      player.replaceChildren();
      player.load();
    }
  }
};
