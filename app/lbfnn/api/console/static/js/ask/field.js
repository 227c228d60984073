// One column of a question: a switch between known and wanted, and its value or its answer.

import { h } from "../dom.js";
import { cellAt, extent, parseNumber, position, range } from "../format.js";
import { errorLine, segments, select } from "../widgets.js";
import { estimateOf, headline } from "./estimate.js";
import { stepOf } from "./question.js";

const ROLES = [
  ["known", "Known"],
  ["wanted", "Wanted"],
];

/** `read()` gives the known cell. If there is none it says why beside it, and gives undefined. */
export function columnField(model, column, typical, known, onChange) {
  const editor = (column.type === "category" ? labelEditor : scaleEditor)(column, onChange);
  const [error, output] = [errorLine(editor.control), h("p.answer")];
  const role = model.anySplit
    ? segments(`Role of ${column.name}`, ROLES, null, choose)
    : h("span.chip", known.has(column.name) ? "Known" : "Wanted");
  const name = h(
    "span.name",
    column.name,
    column.time_zone && h("span.muted", ` (${column.time_zone})`),
  );
  const field = h("div.column", h("div.row", name, role), editor.element, output, error);
  let answered;

  function setRole(nowKnown) {
    field.isKnown = nowKnown;
    field.classList.toggle("wanted", !nowKnown);
    [editor.element.hidden, output.hidden] = [!nowKnown, nowKnown];
  }

  // A wanted column that becomes known starts from its answer, so a question can be turned round.
  function choose(chosen) {
    if (chosen === "known" && answered !== undefined) editor.set(answered);
    setRole(chosen === "known");
    onChange();
  }

  function read() {
    const [value, message] = field.isKnown ? editor.read() : [];
    error.show(message && { message });
    return value;
  }

  function showAnswer(answer) {
    const own = answer && estimateOf(answer, column);
    const [best] = own?.solutions ?? [];
    output.textContent = own ? headline(own) : "–";
    answered = best && (column.type === "number" ? +best.text : best.value);
  }

  /** Takes its role and value from a question's known cells. */
  function load(cells) {
    editor.set(cells.has(column.name) ? cells.get(column.name) : typical);
    setRole(cells.has(column.name));
    for (const radio of role.querySelectorAll("input"))
      radio.checked = (radio.value === "known") === field.isKnown;
  }

  load(known);
  return Object.assign(field, { column, error, read, showAnswer, load });
}

function labelEditor({ name, categories }, onchange) {
  const control = select(
    categories.map((label, i) => [i, String(label)]),
    { ariaLabel: name, onchange },
  );
  return {
    control,
    element: h("div.editor", control),
    set: (value) => (control.selectedIndex = categories.indexOf(value)),
    read: () =>
      control.selectedIndex < 0
        ? [undefined, "Choose a label."]
        : [categories[control.selectedIndex]],
  };
}

function scaleEditor(column, onChange) {
  const [[low, high], step] = [extent(column), stepOf(column)];
  const types = { number: "text", datetime: "datetime-local", time: "time" };
  const control = h("input", {
    type: types[column.type],
    step: 1,
    ariaLabel: column.name,
    autocomplete: "off",
  });
  // The slider counts steps, because browsers round a range's own values to few digits.
  const stops = { min: Math.floor(low / step), max: Math.ceil(high / step) };
  const slider = h("input", {
    type: "range",
    ...stops,
    ariaLabel: `Slider for ${column.name}`,
    disabled: low === high,
  });
  const read = () => (column.type === "number" ? readNumber : readMoment)(column, control.value);

  function moveSlider() {
    const [value] = read();
    if (value !== undefined) slider.value = Math.round(position(column, value) / step);
    slider.ariaValueText = control.value;
    slider.style.setProperty("--share", (slider.value - stops.min) / (stops.max - stops.min) || 0);
  }

  function set(value) {
    const place = position(column, value);
    control.value = Number.isNaN(place) ? "" : cellAt(column, place);
    moveSlider();
  }

  control.oninput = () => {
    moveSlider();
    onChange();
  };
  slider.oninput = () => {
    set(cellAt(column, +(slider.value * step).toPrecision(15)));
    onChange();
  };
  const element = h(
    `div.editor.${column.type}-editor`,
    control,
    h("div", slider, h("p.hint", range(column))),
  );
  return { control, element, set, read };
}

function readNumber(column, text) {
  const value = parseNumber(text);
  if (value === undefined) return [undefined, "Enter a number such as 12.5, or mark it as wanted."];
  if (column.markers.includes(value))
    return [undefined, `${value} means “missing” in this column.`];
  return [value];
}

function readMoment(column, text) {
  const place = position(column, text);
  if (Number.isNaN(place)) return [undefined, "Complete this, or mark it as wanted."];
  return [cellAt(column, place)];
}
