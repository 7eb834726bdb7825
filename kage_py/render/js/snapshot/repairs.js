// What worked on the live page only through its scripts, and can be made to work without them.

// A browser does not follow a link in editable text.
function freeEditableLinks(extra) {
  for (const link of document.querySelectorAll("[contenteditable] a[href]")) if (link.isContentEditable) extra(link).set("contenteditable", "false");
}

// Sites that show their users' text prefix its ids, as in user-content-install, and find the place by script.
function resolveAnchors(extra) {
  const hasTarget = (name) => document.getElementById(name) || document.getElementsByName(name).length;
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    const name = link.getAttribute("href").slice(1);
    if (!/^[\p{L}\d][\p{L}\d_.-]*$/u.test(name) || name === "top" || hasTarget(name)) continue;
    const places = document.querySelectorAll(`:is(h1,h2,h3,h4,h5,h6,a,li)[id$="-${name}"]`);
    if (places.length === 1 && places[0] !== link) extra(link).set("href", `#${places[0].id}`);
  }
}

// A page without scripts must come out as it would without the browser.
kage.planRepairs = (extra) => {
  kage.freeFacadeLinks(extra);
  if (!document.querySelector("script")) return;
  freeEditableLinks(extra);
  resolveAnchors(extra);
  if (kage.options.verbatim) return;
  const roots = kage.roots();
  kage.replacePlayers(roots, extra);
  kage.linkFacades(roots, extra);
  kage.linkViewedFiles();
};
