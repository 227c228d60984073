// The Ask page: each column is known or wanted, and the answers follow every change.

import { path, post } from "../api.js";
import { h } from "../dom.js";
import { follow } from "../latest.js";
import { aboutModel } from "../subject.js";
import { button, card, columnFilter } from "../widgets.js";
import { answersView } from "./answers.js";
import { curveCard } from "./curve.js";
import { columnField } from "./field.js";
import { firstQuestion, keepQuestion, requestFor } from "./question.js";
import { snippetsCard } from "./snippets.js";

export const askPage = aboutModel("ask", "Ask", async (model, { query, signal }) => {
  const { typical, usual, known } = await firstQuestion(model, query);
  const fields = model.columns.map((column) =>
    columnField(model, column, typical.get(column.name), known, changed),
  );
  const [answers, curve, snippets] = [
    answersView(model, changed),
    curveCard(model),
    snippetsCard(model),
  ];

  const ask = follow(answers, {
    ask: (question) => post(path`models/${model.model}/predict`, requestFor(model, question)),
    show(answer, question) {
      answers.show(answer, question);
      for (const field of fields) field.showAnswer(answer);
    },
    fail(error) {
      const field = fields.find(({ column }) => column.name === error.column);
      field?.error.show(error);
      withhold(field ? `Correct ${error.column} to get an answer.` : error);
    },
  });

  function withhold(reason) {
    answers.withhold(reason);
    for (const field of fields) field.showAnswer(null);
  }

  function changed() {
    const { obstacle, ...question } = read(fields);
    if (obstacle) withhold(obstacle);
    else keepQuestion(model, question, signal);
    for (const part of [ask, curve.ask, snippets.show]) part(obstacle ? null : question);
  }

  const preset = (label, cells) => {
    const load = () => {
      for (const field of fields) field.load(cells);
      changed();
    };
    return button(label, load, ".small");
  };

  changed();
  const presets = h(
    "div.row",
    preset("Typical values", usual),
    model.anySplit && preset("Want all", new Map()),
  );
  const hint = model.anySplit
    ? "Any column can be known or wanted. Switch them to ask the other way round."
    : `A ${model.variant} network answers only its targets, from all its inputs. Train the default network to ask in any direction.`;
  const form = card(
    "Question",
    hint,
    presets,
    columnFilter(model.columns, fields),
    h("div.question", fields),
  );
  return h("div.ask", form, h("div.results", answers, curve, snippets));
});

/** The question in the fields, as `known` cells by name and `wanted` columns, or its `obstacle`. */
function read(fields) {
  const wanted = fields.filter((field) => !field.isKnown).map(({ column }) => column);
  const cells = fields.map((field) => [field.column.name, field.read()]);
  const known = new Map(cells.filter((_, i) => fields[i].isKnown));
  const [unreadable] = [...known].find(([, value]) => value === undefined) ?? [];
  if (unreadable !== undefined) return { obstacle: `Correct ${unreadable} to get an answer.` };
  if (!wanted.length) return { obstacle: "Every column is known. Mark one as wanted." };
  return { known, wanted };
}
