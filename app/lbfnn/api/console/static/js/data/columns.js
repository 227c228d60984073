// A dataset's columns: each one's type, gaps, range and histogram.

import { call, path } from "../api.js";
import { histogram } from "../charts/histogram.js";
import { h } from "../dom.js";
import { count, percent, range } from "../format.js";
import { refresh } from "../router.js";
import {
  attempt,
  card,
  columnFilter,
  errorLine,
  numeric,
  rowHead,
  select,
  table,
} from "../widgets.js";

const TYPES = [
  ["number", "number"],
  ["category", "category"],
  ["datetime", "date"],
  ["time", "time of day"],
  ["text", "text"],
];
const SHOWN_LABELS = 4;

export function columnsCard(dataset) {
  const rows = dataset.columns.map((column, place) =>
    h(
      "tr.summary",
      rowHead(column.name),
      h("td", typeMenu(dataset, column, place)),
      h("td.number", gaps(column.missing, dataset.rows)),
      h("td.wrap", values(column)),
      h("td", histogram(column)),
    ),
  );
  return card(
    "Columns",
    "Change a type to read the column again. Text is never modelled.",
    columnFilter(dataset.columns, rows),
    table("Columns", ["Name", "Type", numeric("Gaps"), "Values", "Histogram"], rows),
  );
}

function typeMenu({ id }, { name, type }, place) {
  const menu = select(TYPES, { id: `type-${place}`, ariaLabel: `Type of ${name}`, value: type });
  const errors = errorLine(menu);
  menu.onchange = async () => {
    await attempt(menu, errors, async () => {
      await call("PATCH", path`datasets/${id}`, { json: { type: [`${name}:${menu.value}`] } });
      await refresh();
    });
    menu.value = type; // if it is still on the page, the column was not changed
  };
  return [menu, errors];
}

function gaps(missing, rows) {
  if (!missing) return h("span.muted", "none");
  return `${missing.toLocaleString("en")} (${percent(missing / rows)})`;
}

function values(column) {
  const { categories, counts } = column;
  if (column.min != null) return range(column);
  if (!categories?.length) return h("span.muted", column.text_kind ?? "empty");
  const commonest = [...counts.keys()].sort((a, b) => counts[b] - counts[a]).slice(0, SHOWN_LABELS);
  const more = categories.length - commonest.length;
  const chips = commonest.map((i) =>
    h("span.chip", { title: count(counts[i], "row") }, String(categories[i])),
  );
  return h(
    "div.chips",
    chips,
    more > 0 && h("span.muted", `and ${more.toLocaleString("en")} more`),
  );
}
