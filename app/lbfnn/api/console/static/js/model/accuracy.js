// How well each column is predicted on held-out rows, in figures and as a picture.

import { get, path } from "../api.js";
import { agreement } from "../charts/agreement.js";
import { chart } from "../charts/chart.js";
import { heat } from "../charts/heat.js";
import { fill, h } from "../dom.js";
import { count, percent, spread } from "../format.js";
import { bar, card, columnFilter, later, numeric, rowHead, table } from "../widgets.js";

const MOST_LABELS = 40;

export const scoredColumns = (model) =>
  model.columns.filter(({ name }) => Object.hasOwn(model.metrics, name));

/** The column that a model is mainly for: its first target, or else the last that varies. */
export function mainColumn(model) {
  const scored = scoredColumns(model);
  const varying = scored.filter(
    (column) => column.min !== column.max || column.categories?.length > 1,
  );
  return (
    scored.find(({ name }) => name === model.targets?.[0]) ?? varying.at(-1) ?? model.columns.at(-1)
  );
}

/** R² for a number and accuracy for a category, as `[share, text]`. */
export function score({ r2, accuracy }) {
  if (accuracy != null) return [accuracy, `${percent(accuracy)} right`];
  if (r2 == null) return [0, "–"];
  return [r2, `R² ${r2 < 1 && r2 > 0.999 ? ">0.999" : r2.toFixed(3)}`];
}

export function accuracyCards(model) {
  const [columns, main, picture] = [scoredColumns(model), mainColumn(model), h("div")];
  const show = (column) => fill(picture, later(heldOut(model, column)));
  const rows = columns.map((column) => {
    const radio = h("input", {
      type: "radio",
      name: "scored",
      checked: column === main,
      onchange: () => show(column),
    });
    return metricsRow(column, model.metrics[column.name], radio);
  });
  const headings = [
    "Column",
    "Score",
    numeric("Typical error", "The root of the mean squared error"),
    numeric("In 90% range", "The share of true values inside the answer's 90% range"),
  ];
  const fromAll = columns.every(
    ({ name }) => model.metrics[name].inputs.length === model.columns.length - 1,
  );
  const from = fromAll
    ? "Each column comes from all the others"
    : "Targets come from the inputs alone";
  show(main);
  return h(
    "div.pair",
    card(
      "How well each column is predicted",
      `${from}, on rows that were held out. An R² of 1 is perfect, and 0 is no better than the mean.`,
      columnFilter(columns, rows),
      table("Accuracy", headings, rows),
    ),
    card("Predicted against actual", null, picture),
  );
}

function metricsRow(column, metrics, radio) {
  const [share, text] = score(metrics);
  return h(
    "tr.pickable",
    { onclick: () => radio.click(), title: `From ${metrics.inputs.join(", ")}` },
    rowHead(h("label.check", radio, column.name)),
    h("td", h("div.score", bar(share), text)),
    h("td.number", spread(column, metrics.rmse)),
    h("td.number", metrics.coverage_90 == null ? "–" : percent(metrics.coverage_90)),
  );
}

async function heldOut({ model }, column) {
  const answers = await get(path`models/${model}/held-out`, { column: column.name });
  const rows = count(answers.actual.length, "held-out row");
  if (!answers.actual.length) return h("p.muted", `No held-out row has a value of ${column.name}.`);
  if (column.type === "category")
    return [
      h("p.muted", `${column.name} in ${rows}: actual down the side, predicted along the top.`),
      confusion(column, answers),
    ];
  return [
    h("p.muted", `${column.name} in ${rows}. Perfect answers would lie on the line.`),
    chart("square").draw(`Predicted against actual ${column.name}`, () =>
      agreement(column, answers),
    ),
  ];
}

function confusion(column, { actual, predicted }) {
  const byLabel = Map.groupBy(predicted, (_, row) => actual[row]);
  const size = (label) => byLabel.get(label)?.length ?? 0;
  const labels = column.categories.toSorted((a, b) => size(b) - size(a)).slice(0, MOST_LABELS);
  const map = heat(`Predicted against actual ${column.name}`, labels.map(String), (i, j) => {
    const n = (byLabel.get(labels[i]) ?? []).filter((label) => label === labels[j]).length;
    const title = `${labels[i]} predicted as ${labels[j]}: ${count(n, "row")}`;
    return { share: n && n / size(labels[i]), text: n, title };
  });
  return [
    map,
    labels.length < column.categories.length &&
      h("p.hint", `Only the ${MOST_LABELS} commonest labels are shown.`),
  ];
}
