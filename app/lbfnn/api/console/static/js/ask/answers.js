// The answers to a question, each with its distribution.

import { chart } from "../charts/chart.js";
import { distribution } from "../charts/distribution.js";
import { fill, h } from "../dom.js";
import { cell, count, extent, percent, position, range, spread } from "../format.js";
import { bar, button } from "../widgets.js";
import { estimateOf, headline } from "./estimate.js";

const SHOWN_LABELS = 6;
const NAMED_KNOWNS = 6;

/** Its `show` draws an answer. `withhold` takes that away, for a reason in words or an error. */
export function answersView(model, retry) {
  const status = h("div.status", { role: "status" });
  const grid = h("div.answers");
  const view = h("section.stack.live", { ariaLabel: "Answers" }, status, grid);
  const cards = new Map(model.columns.map((column) => [column, answerCard(column)]));

  view.show = (answer, { known, wanted }) => {
    const [extrapolating] = answer.extrapolating;
    const shown = wanted.map((column) => cards.get(column));
    if (shown.length !== grid.children.length || shown.some((own, i) => own !== grid.children[i]))
      fill(grid, shown);
    for (const own of shown) own.show(answer);
    view.classList.remove("withheld");
    view.classList.toggle("extrapolating", extrapolating);
    fill(status, extrapolating ? warning(known) : h("span", given(model, known)));
  };

  view.withhold = (reason) => {
    view.classList.add("withheld");
    view.classList.remove("extrapolating");
    fill(
      status,
      reason instanceof Error
        ? [h("span.error", reason.message), button("Try again", retry, ".small")]
        : reason,
    );
  };
  return view;
}

function given({ columns }, known) {
  if (!known.size) return "Nothing is known, so these are the columns as a whole.";
  if (known.size > NAMED_KNOWNS) return `Given ${count(known.size, "known column")}.`;
  const parts = columns
    .filter(({ name }) => known.has(name))
    .map((column, i) => {
      const value = known.get(column.name);
      const text = column.type === "number" ? String(value) : cell(column, value);
      return [i ? ", " : "", `${column.name} = `, h("strong", text)];
    });
  return ["Given ", parts, "."];
}

function warning(known) {
  const what = known.size > 1 ? "These values together are" : "This value is";
  return h(
    "span",
    h("strong", "Extrapolating. "),
    `${what} unlike the training rows, so the answer may be far off.`,
  );
}

function answerCard(column) {
  const [value, detail, more] = [
    h(column.type === "number" ? "p.value" : "p.value.long"),
    h("p.muted"),
    h("div.more"),
  ];
  const [picture, caution] = [chart("distribution"), h("p.hint.caution")];
  const element = h(
    "article.card",
    { ariaLabel: column.name },
    h("div", h("h2", column.name), value, detail, caution),
    picture,
    more,
  );

  element.show = (answer) => {
    const own = estimateOf(answer, column);
    const text = (at) => cell(column, at, own.std);
    const error = own.std > 0 ? ` ± ${spread(column, own.std)}` : "";
    if (own.solutions.length > 1) {
      fill(value, headline(own));
      fill(detail, `${own.solutions.length} solutions. Their mean is ${text(own.value)}${error}.`);
      fill(more, chances(own.solutions.map(({ text, weight }) => [text, weight])));
    } else {
      fill(value, h("span", { title: String(own.value) }, headline(own)), h("small", error));
      fill(detail, own.quantiles && `90% between ${own.quantiles.map(text).join(" and ")}`);
      fill(more, own.probabilities && chances(Object.entries(own.probabilities)));
    }
    caution.textContent = beyondData(column, own)
      ? `The training rows run from ${range(column)}.`
      : "";
    picture.hidden = !(own.density && own.std > 0);
    if (!picture.hidden)
      picture.draw(`Distribution of ${column.name}`, () => distribution(column, own));
  };
  return element;
}

/** Whether the answer lies outside the column's range by more than its own spread. */
function beyondData(column, { solutions, std }) {
  const [[low, high], place] = [extent(column), position(column, solutions[0].value)];
  return std > 0 && (place < low - std || place > high + std);
}

function chances(shares) {
  const ranked = shares.toSorted(([, a], [, b]) => b - a);
  const rest = ranked.splice(SHOWN_LABELS);
  if (rest.length)
    ranked.push([count(rest.length, "other"), rest.reduce((sum, [, share]) => sum + share, 0)]);
  return h(
    "div.chances",
    ranked.map(([label, share]) => [
      h("span", label),
      bar(share),
      h("span.number", percent(share)),
    ]),
  );
}
