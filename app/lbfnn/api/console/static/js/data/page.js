// The Data page: upload a table, see how it was read, and correct that.

import { call, get, path } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { go, link, refresh } from "../router.js";
import { subject } from "../subject.js";
import { action, card, errorLine, later, numeric, pageHead, table } from "../widgets.js";
import { columnsCard } from "./columns.js";
import { readingCard } from "./reading.js";
import { uploader } from "./upload.js";

const PREVIEW_ROWS = 10;
const STEPS = [
  ["Drop a table", "Separators, headers, dates and gaps are worked out for you."],
  ["Train once", "One model learns how all the columns go together."],
  [
    "Ask in any direction",
    "Strength from a mix, or the mix from a strength, with its uncertainty.",
  ],
];

export async function dataPage({ id, signal }) {
  const create = (...sending) => createDataset(signal, ...sending);
  const [dataset, picker] = await subject("datasets", id, "data");
  if (!dataset) return welcome(create);
  const size = `${count(dataset.rows, "row")} · ${count(dataset.columns.length, "column")}`;
  const train = h("a.button.primary", { href: link("train", dataset.id) }, "Next: train");
  return [
    pageHead(dataset.name, size, picker, train),
    h("div.split", readingCard(dataset), uploader("Drop another table", create)),
    columnsCard(dataset),
    card("Preview", "The first rows, as they were read.", later(preview(dataset))),
    removal(dataset),
  ];
}

function welcome(create) {
  return h(
    "div.welcome",
    h("h1", { tabIndex: -1 }, "Start with a table"),
    h("p.muted", "One row for each measurement, and one column for each quantity."),
    uploader("Drop a table here", create),
    h(
      "ol.steps",
      STEPS.map(([title, text]) => h("li", h("strong", title), h("p.muted", text))),
    ),
  );
}

async function createDataset(signal, file, overrides, onProgress) {
  const name = file.name.replace(/(?<=.)(\.[a-z]\w{0,6})?(\.gz)?$/i, "").slice(0, 200);
  const dataset = await call("POST", "datasets", {
    query: { name, ...overrides },
    file,
    onProgress,
  });
  if (!signal.aborted) go("data", dataset.id);
}

async function preview({ id, columns }) {
  const { items } = await get(path`datasets/${id}/rows`, { limit: PREVIEW_ROWS });
  const headings = columns.map(({ name, type }) => (type === "number" ? numeric(name) : name));
  const rows = items.map((row) =>
    h(
      "tr",
      columns.map((column) => previewCell(column, row[column.name])),
    ),
  );
  return table("First rows", headings, rows);
}

function previewCell({ type }, value) {
  const text = type === "datetime" ? value?.replace("T", " ") : value?.toString();
  return h(type === "number" ? "td.number" : "td", text ?? h("span.muted", "–"));
}

function removal({ id, name }) {
  const errors = errorLine();
  const remove = async () => {
    if (!confirm(`Delete the dataset “${name}”? Its models stay.`)) return;
    await call("DELETE", path`datasets/${id}`);
    history.replaceState(null, "", link("data"));
    await refresh();
  };
  return h("div.row", action("Delete this dataset", errors, remove, ".quiet.danger"), errors);
}
