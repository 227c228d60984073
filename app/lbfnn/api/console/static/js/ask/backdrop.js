// What a curve needs besides its answers: data, receptive fields, and which columns matter.

import { get, path } from "../api.js";

const SAMPLE_ROWS = 1000;

/** Each part loads once, in the background, and is empty until then or if it is refused. */
export function backdropOf({ model, dataset, columns, anySplit }, onLoad) {
  const loaded = new Map();
  const backdrop = { note: dataset ? "" : "An imported model has no data to draw." };
  const once = (key, load) => {
    if (!loaded.has(key)) {
      loaded.set(key, []);
      load()
        .then(
          (found) => loaded.set(key, found),
          (error) => (backdrop.note = excuse(error)),
        )
        .then(onLoad);
    }
    return loaded.get(key);
  };
  const outlines = async (x, y) => (await get(path`models/${model}/fields`, { x, y })).fields;
  backdrop.of = ({ x, y }, withFields) => ({
    rows: dataset ? once("rows", () => sampleOf(dataset)) : [],
    fields: withFields
      ? once(JSON.stringify([x.name, y.name]), () => outlines(x.name, y.name))
      : [],
  });
  const dependence = async () => (await get(path`models/${model}/dependence`)).matrix;
  backdrop.says = (x, y) =>
    (anySplit && once("dependence", dependence)[columns.indexOf(x)]?.[columns.indexOf(y)]) || 0;
  return backdrop;
}

async function sampleOf(id) {
  const { rows } = await get(path`datasets/${id}`);
  const step = Math.ceil(rows / SAMPLE_ROWS) | 1; // odd, or rows that alternate would hide one kind
  return (await get(path`datasets/${id}/rows`, { step, limit: SAMPLE_ROWS })).items;
}

function excuse(error) {
  if (error.status === 403) return "The data and the receptive fields need a key of scope train.";
  return error.code === "dataset_not_found"
    ? "The dataset was deleted, so its rows are not drawn."
    : error.message;
}
