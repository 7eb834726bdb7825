// Runs in each page, and in each picture with links. The pack may itself be in a frame, so the viewer is not always on top.
try {
  let view = window;
  while (view !== view.parent && !Object.hasOwn(view, "kageViewer")) view = view.parent;
  view.kageViewer.attach(window);
} catch {
  // From file://, what a blob: URL shows has an origin of its own, and may not even link to the pack.
  addEventListener("click", (event) => {
    const link = event.target.closest("a");
    const address = link?.getAttribute("href") ?? link?.getAttribute("xlink:href") ?? "";
    if (/^http|^[^?]*$/.test(address) || !address.includes("?page=")) return;
    event.preventDefault();
    top.postMessage({ kageLink: address }, "*");
  });
}
