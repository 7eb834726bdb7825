// Restores the localStorage of the user's login. Storage that is not empty was written by this page, and is left alone.
// oxlint-disable-next-line no-unused-expressions
(origins) => {
  try {
    const items = origins[location.origin];
    if (items && !localStorage.length) for (const name of Object.keys(items)) localStorage.setItem(name, items[name]);
  } catch {
    // A sandboxed frame has no storage.
  }
}
