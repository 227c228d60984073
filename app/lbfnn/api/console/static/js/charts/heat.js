// A matrix of shares as a shaded table, which a screen reader can read too.

import { h } from "../dom.js";
import { rowHead, table } from "../widgets.js";

const MOST_WITH_TEXT = 14;

/** `cellOf(i, j)` gives `{ share, text, title }`, or null for a blank. */
export function heat(ariaLabel, names, cellOf) {
  const dense = names.length > MOST_WITH_TEXT;
  const label = (name) => h("span", { title: name }, name);
  const shaded = ({ share, text, title }) =>
    h(share > 0.62 ? "td.deep" : "td", { "--share": share, title }, dense ? null : text);
  const rows = names.map((name, i) => {
    const cells = names.map((_, j) => cellOf(i, j));
    return h(
      "tr",
      rowHead(label(name)),
      cells.map((cell) => (cell ? shaded(cell) : h("td.blank"))),
    );
  });
  const map = table(
    ariaLabel,
    [h("td.corner"), ...names.map((name) => h("th", label(name)))],
    rows,
  );
  map.classList.add("heat");
  map.classList.toggle("dense", dense);
  map.classList.toggle("upright", dense || names.length > 6);
  return map;
}
