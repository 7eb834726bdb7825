// Returns the markup of a document and the texts that it can show. Given pairs of old and new texts, it changes those.
// oxlint-disable-next-line no-unused-expressions
(pairs) => {
  const changes = new Map(pairs ?? []);
  const shown = [];
  const visit = (node, property) => {
    shown.push(node[property]);
    if (changes.has(node[property])) node[property] = changes.get(node[property]);
  };
  const waiting = [document];
  while (waiting.length) {
    const walker = document.createTreeWalker(waiting.pop());
    for (let node = walker.nextNode(); node; node = walker.nextNode()) {
      if (node.nodeType === 3) visit(node, "data");
      if (node.localName === "input" || node.localName === "textarea") visit(node, "value");
      if (node.shadowRoot) waiting.push(node.shadowRoot);
    }
  }
  return [document.documentElement.outerHTML, shown];
}
