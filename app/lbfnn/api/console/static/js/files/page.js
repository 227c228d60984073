// The Files page: a table goes in, and comes back with predictions or with its gaps filled.

import { call, path } from "../api.js";
import { QUANTILES } from "../ask/question.js";
import { uploader } from "../data/upload.js";
import { fill, h } from "../dom.js";
import { mainColumn } from "../model/accuracy.js";
import { aboutModel } from "../subject.js";
import { button, card, checkbox, columnFilter, segments } from "../widgets.js";
import { resultCard } from "./result.js";

const TASKS = [
  ["predict", "Predict columns"],
  ["impute", "Fill gaps"],
];
const HINTS = {
  predict:
    "Each chosen column is predicted from the rest of its row. If the file has it too, that is kept for comparison.",
  impute:
    "Every empty cell and every absent column is filled from the rest of its row. Known cells stay as they are.",
};

export const filesPage = aboutModel("files", "Files", (model) => {
  const result = h("div.stack");
  const carried = new Set();
  const settings = settingsCard(model, () => upload.again?.());
  const upload = uploader("Drop a table here", async (file, overrides, onProgress) => {
    fill(result);
    try {
      fill(result, await answerFile(model, settings, carried, { file, overrides, onProgress }));
    } catch (error) {
      if (error.code === "unknown_column" && settings.request().task === "predict")
        fill(result, carryButton(error.column));
      throw error;
    }
  });

  function carryButton(name) {
    const carry = () => {
      carried.add(name);
      upload.again();
    };
    return h("div.row", button(`Copy “${name}” through without using it`, carry));
  }

  return [h("div.split", settings, upload), result];
});

/** The result for the settings as they are when it arrives, since they may change meanwhile. */
async function answerFile(model, settings, carried, sending) {
  const { task, query } = settings.request();
  if (query.targets?.length === 0) throw new Error("Choose at least one column to predict.");
  const { file, overrides, onProgress } = sending;
  const keep = task === "predict" ? ["*", ...carried] : [];
  const options = { query: { ...query, ...overrides, keep }, file, onProgress, accept: "text/csv" };
  const csv = await call("POST", path`models/${model.model}/${task}`, options).catch((error) => {
    if (error.code === "unknown_column" && carried.delete(error.column)) return null; // of an earlier file
    throw error;
  });
  const name = `${file.name.replace(/\.[^.]*$/, "")}-${task === "predict" ? "predicted" : "filled"}.csv`;
  const result = csv && (await resultCard(csv, name));
  const current = JSON.stringify(settings.request()) === JSON.stringify({ task, query });
  return result && current ? result : answerFile(model, settings, carried, sending);
}

function settingsCard(model, onchange) {
  const wanted = model.targets ?? [mainColumn(model).name];
  const columns = model.columns.filter(({ name }) => model.anySplit || wanted.includes(name));
  const boxes = columns.map(({ name }) =>
    checkbox(name, { checked: wanted.includes(name), onchange }),
  );
  const targets = h(
    "fieldset",
    h("legend", "Columns to predict"),
    columnFilter(columns, boxes),
    h("div.checks", boxes),
  );
  const ranges = checkbox("Add each answer's standard deviation and 90% range", {
    checked: true,
    onchange,
  });
  const hint = h("p.muted", HINTS.predict);
  let task = "predict";
  const choose = (chosen) => {
    task = chosen;
    hint.textContent = HINTS[task];
    targets.hidden = task !== "predict";
    ranges.input.checked = task === "predict";
    onchange();
  };
  const element = card(
    "What to add",
    null,
    model.anySplit && segments("Task", TASKS, task, choose),
    hint,
    targets,
    ranges,
  );
  element.request = () => {
    const names = columns.filter((_, i) => boxes[i].input.checked).map(({ name }) => name);
    const spreads = ranges.input.checked && { include: "std", quantiles: QUANTILES };
    return { task, query: { targets: task === "predict" ? names : undefined, ...spreads } };
  };
  return element;
}
