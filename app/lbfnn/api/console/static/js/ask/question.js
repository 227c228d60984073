// The question that the page opens with, its place in the address, and its request to the API.

import { path, post } from "../api.js";
import { cellAt, extent, magnitude, position } from "../format.js";
import { mainColumn } from "../model/accuracy.js";
import { link } from "../router.js";

export const QUANTILES = [0.05, 0.95];
const CANDIDATES = 64;
const SETTLE_MS = 300; // browsers limit how often the address may change
const asked = new Map();
let settling;

/** The body of the `predict` call that the page makes. */
export function requestFor(model, { known, wanted }, extras = ["modes", "density"]) {
  const has = (test) => model.anySplit && wanted.some(test);
  const include = [
    "std",
    ...(has((column) => column.type === "category") ? ["probabilities"] : []),
    ...(has((column) => column.type !== "category") ? extras : []),
  ];
  return {
    rows: [Object.fromEntries(known)],
    targets: wanted.map(({ name }) => name),
    include,
    quantiles: QUANTILES,
  };
}

/** Puts the question in the address, and keeps it for the model's other versions. */
export function keepQuestion(model, { known }, signal) {
  asked.set(model.name, known);
  const here = location.hash;
  clearTimeout(settling);
  settling = setTimeout(() => {
    const query = new URLSearchParams({ known: JSON.stringify(Object.fromEntries(known)) });
    if (!signal.aborted && location.hash === here)
      history.replaceState(null, "", `${link("ask", model.model)}?${query}`);
  }, SETTLE_MS);
}

/** A `typical` cell for each column, those known in the `usual` question, and those `known` now. */
export async function firstQuestion(model, query) {
  const typical = await typicalRow(model);
  const wanted = model.targets ?? [mainColumn(model).name];
  const usual = new Map([...typical].filter(([name]) => !wanted.includes(name)));
  const earlier = query.has("known")
    ? new Map(Object.entries(JSON.parse(query.get("known"))))
    : asked.get(model.name);
  if (model.anySplit) return { typical, usual, known: earlier ?? usual };
  return {
    typical,
    usual,
    known: new Map([...usual].map(([name, value]) => [name, earlier?.get(name) ?? value])),
  };
}

/** The columns' means together may be unlike any real row, so a central sample is taken. */
async function typicalRow({ model, columns, anySplit }) {
  const middles = new Map(columns.map((column) => [column.name, middle(column)]));
  const { rows } = anySplit
    ? await post(path`models/${model}/sample`, { n: CANDIDATES, seed: 0 })
    : { rows: [Object.fromEntries(middles)] };
  const [row] = byLikeness(rows, columns, middles);
  return new Map(columns.map((column) => [column.name, rounded(column, row[column.name])]));
}

function middle(column) {
  if (column.type === "category")
    return column.categories[column.counts.indexOf(Math.max(...column.counts))];
  const [low, high] = extent(column);
  return column.mean ?? cellAt(column, (low + high) / 2);
}

/** Rows in the order of their likeness to `cells`, in the columns that it has. */
export function byLikeness(rows, columns, cells) {
  const gaps = columns
    .filter(({ name }) => cells.has(name))
    .map((column) => gapFrom(column, cells.get(column.name)));
  const scored = rows.map((row) => [gaps.reduce((sum, gap) => sum + gap(row) ** 2, 0), row]);
  return scored.sort(([a], [b]) => a - b).map(([, row]) => row);
}

function gapFrom(column, value) {
  if (column.type === "category") return (row) => Number(row[column.name] !== value);
  const [[low, high], place] = [extent(column), position(column, value)];
  return (row) => {
    const gap = (position(column, row[column.name]) - place) / (high - low || 1);
    return Number.isNaN(gap) ? 1 : gap;
  };
}

/** The slider's step: a round number that gives it some 50 to 500 stops. */
export function stepOf(column) {
  const [low, high] = extent(column);
  if (column.type === "number") return Number(`1e${magnitude((high - low || 1) / 50)}`);
  return [86_400, 3600, 60].find((step) => high - low >= 50 * step) ?? 1;
}

/** A cell at the nearest of the slider's stops. */
export function rounded(column, value) {
  if (column.type === "category") return value;
  if (column.min === column.max) return cellAt(column, position(column, column.min));
  const step = stepOf(column);
  return cellAt(column, +(Math.round(position(column, value) / step) * step).toPrecision(15));
}
