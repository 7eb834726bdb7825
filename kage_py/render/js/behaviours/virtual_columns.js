// A wide grid may draw only the columns in view. Made wide enough, it draws them all, and its header stays in line.

const GRID = "[role=grid],[role=treegrid],[role=table]";
const UNDRAWN = 200; // pixels
const WIDEST = 30_000;

kage.lacksColumns = (box) => {
  if (!kage.boxes.overflowsSideways(box) || !kage.boxes.isLarge(box) || !/auto|scroll/.test(getComputedStyle(box).overflowX)) return false;
  const cells = kage.contentIn(box);
  const edge = box.getBoundingClientRect().left - box.scrollLeft + box.scrollWidth;
  // A cell's own box counts, as its text may be much narrower.
  const reach = (cell) => Math.max(...kage.ancestry(cell).slice(0, 3).map((each) => each.getBoundingClientRect()).filter(({ width }) => width < box.clientWidth).map(({ right }) => right));
  const isPlaced = (cell) => kage.ancestry(cell).slice(0, 4).some((each) => each !== box && box.contains(each) && getComputedStyle(each).position === "absolute");
  return cells.some((cell) => cell.closest(GRID) || isPlaced(cell)) && cells.every((cell) => reach(cell) < edge - UNDRAWN);
};

kage.narrowGrids = () => kage.listeners.targetsOf("scroll").filter((box) => box instanceof HTMLElement && box.isConnected && kage.lacksColumns(box));

kage.widenGrid = async function* (box, walk) {
  const grid = box.closest(GRID) ?? box;
  const [cells, width] = [kage.contentIn(box).length, grid.offsetWidth + box.scrollWidth - box.clientWidth];
  if (width > WIDEST || !grid.parentElement) return;
  const parts = [grid, grid.parentElement].map((each) => [each, each.getAttribute("style")]);
  yield* walk.step(() => {
    grid.parentElement.style.setProperty("overflow-x", "auto", "important");
    grid.style.setProperty("min-width", `${width}px`, "important");
  });
  if (kage.contentIn(box).length > cells) return;
  yield* walk.step(() => parts.forEach(([each, style]) => (style === null ? each.removeAttribute("style") : each.setAttribute("style", style))));
};
