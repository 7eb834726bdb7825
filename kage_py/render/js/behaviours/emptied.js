// A long thread may empty each post that is out of view, and keep its box. This puts their content back.

kage.EmptiedBoxes = class {
  changed = new Set();
  filled = new Map();

  notice({ type, target }) {
    if (type === "childList" && target instanceof HTMLElement) this.changed.add(target);
  }

  sample() {
    for (const box of this.changed) {
      if (!box.isConnected) this.changed.delete(box);
      else if (kage.isInView(box) && !kage.isBare(box)) this.filled.set(box, { nodes: [...box.childNodes], height: box.offsetHeight });
    }
  }

  finish() {
    const copy = kage.copier();
    for (const [box, { nodes, height }] of this.filled) {
      const isEmptied = box.isConnected && box.offsetHeight >= height / 2 && !kage.isInView(box) && kage.isBare(box);
      // Nodes that are elsewhere on the page have only moved.
      if (isEmptied && !kage.gathered.has(box) && !nodes.some((node) => node.isConnected)) kage.override(box, "", nodes.map((node) => copy(node)).join(""));
    }
  }
};
