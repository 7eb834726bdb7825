// Scripts can build trees that no HTML parses to, such as a <div> in a <p>.
// An element that would make the parser rearrange things is written as <kage-p> and the like, and the mirror's
// selectors are widened to match. Links and buttons must keep their tags, so they are wrapped in an <applet> (a fence) instead.

const HEADINGS = "h1,h2,h3,h4,h5,h6";
const LISTS = "ul,ol,dl,menu,dir";
const SECTIONS = "article,aside,blockquote,center,details,fieldset,figure,footer,form,header,main,nav,section,table";
const ENDS_PARAGRAPH = `${HEADINGS},${LISTS},${SECTIONS},address,dialog,div,figcaption,hgroup,hr,li,dd,dt,p,pre,search,summary`;
const FENCES = "applet,caption,marquee,object,td,th,foreignObject";
const GROUPS = "thead,tbody,tfoot";
const TABLE_PARTS = `${GROUPS},caption,colgroup,col,tr,td,th`;
const ANYWHERE = "script,noscript,template,style,form:empty,input[type=hidden]";
const MISPLACED_IN_TABLE = [
  `table > :not(${GROUPS},caption,colgroup,${ANYWHERE})`,
  `:is(${GROUPS}) > :not(tr,${ANYWHERE})`,
  `tr > :not(td,th,${ANYWHERE})`,
].join();
const OLD_STYLING = "[colspan],[rowspan],[border],[cellpadding],[cellspacing],[width],[height],[bgcolor],[align],[valign]";
const PARENTS = { td: "tr", th: "tr", tr: `table,${GROUPS}`, col: "colgroup,table" };

const heading = (size, margin) => `display:block;font-weight:bold;font-size:${size}em;margin-block:${margin}em`;
const CELL = "display:table-cell;vertical-align:inherit;padding:1px";
const DEFAULT_STYLES = {
  p: "display:block;margin-block:1em",
  h1: heading(2, 0.67),
  h2: heading(1.5, 0.83),
  h3: heading(1.17, 1),
  h4: heading(1, 1.33),
  h5: heading(0.83, 1.67),
  h6: heading(0.67, 2.33),
  li: "display:list-item",
  dd: "display:block;margin-inline-start:40px",
  table: "display:table;box-sizing:border-box;border-collapse:separate;border-spacing:2px;text-indent:0",
  caption: "display:table-caption;text-align:center",
  colgroup: "display:table-column-group",
  col: "display:table-column",
  thead: "display:table-header-group;vertical-align:middle",
  tbody: "display:table-row-group;vertical-align:middle",
  tfoot: "display:table-footer-group;vertical-align:middle",
  tr: "display:table-row;vertical-align:inherit",
  td: CELL,
  th: `${CELL};font-weight:bold;text-align:center`,
};

// Safari's engine, which alone knows this property, hides an <applet> that has `display: contents`.
const FENCE_IN_WEBKIT = '@supports (-webkit-nbsp-mode:space){applet[style="display:contents"]{display:inline!important}}';

const nearest = (element, selector) => element.parentElement?.closest(selector);

function addTable(table, standIns) {
  standIns.add(table);
  for (const part of table.querySelectorAll(TABLE_PARTS)) if (part.closest("table") === table.closest("table")) standIns.add(part);
}

function findInTables(root, standIns) {
  for (const child of root.querySelectorAll(MISPLACED_IN_TABLE)) {
    const table = child.parentElement.closest("table");
    if (!table || standIns.has(table)) continue;
    // The <tbody> that the parser adds does less harm than losing these attributes.
    const mustBeTable = child.matches("tr,col") && (table.matches(OLD_STYLING) || table.querySelector(`:is(${TABLE_PARTS}):is(${OLD_STYLING})`));
    if (!mustBeTable) addTable(table, standIns);
  }
  for (const part of root.querySelectorAll(TABLE_PARTS)) {
    if (!standIns.has(part) && !part.parentElement?.matches(PARENTS[part.localName] ?? "table")) addTable(part, standIns);
  }
}

kage.planNesting = (root) => {
  const standIns = new Set(root.querySelectorAll(`:is(${HEADINGS}) > :is(${HEADINGS}), form form, body :is(html,head,body)`));
  for (const block of root.querySelectorAll(`p :is(${ENDS_PARAGRAPH})`)) {
    const outer = nearest(block, `p,button,${FENCES}`);
    const fitsInQuirks = document.compatMode === "BackCompat" && block.localName === "table";
    if (outer.localName === "p" && !fitsInQuirks) standIns.add(outer);
  }
  for (const kind of ["li", "dd,dt"]) {
    for (const item of root.querySelectorAll(`:not(${LISTS}) > :is(${kind})`)) {
      if (nearest(item, `li,dd,dt,button,${HEADINGS},${LISTS},${SECTIONS}`)?.matches(kind)) standIns.add(item);
    }
  }
  findInTables(root, standIns);
  const fenced = [...root.querySelectorAll("a a, button button, nobr nobr")].filter(
    (inner) => inner instanceof HTMLElement && nearest(inner, `${inner.localName},${FENCES}`)?.localName === inner.localName,
  );
  const tags = new Set([...standIns].map((element) => element.localName));
  const defaultRules = [...tags].sort().map((tag) => `:where(kage-${tag}){${DEFAULT_STYLES[tag] ?? "display:block"}}`);
  if (fenced.length) defaultRules.push(FENCE_IN_WEBKIT);
  return { standIns, fenced: new Set(fenced), defaultRules };
};
