// The card that sweeps one column and draws what the model answers for another.

import { path, post } from "../api.js";
import { chart } from "../charts/chart.js";
import { LABEL_COLOURS, curve, leadingLabels, peaks } from "../charts/curve.js";
import { fill, h } from "../dom.js";
import { cellAt, extent, position } from "../format.js";
import { follow } from "../latest.js";
import { card, checkbox } from "../widgets.js";
import { backdropOf } from "./backdrop.js";
import { byLikeness, requestFor } from "./question.js";

const STOPS = 60;
const NEAR_SHARE = 0.12;

/** Its `ask(question)` redraws it, and `ask(null)` blanks it. */
export function curveCard(model) {
  const [yMenu, xMenu] = ["Vertical axis", "Horizontal axis"].map((label) =>
    axisMenu(label, update),
  );
  const hold = checkbox("Hold the other known values", { checked: true, onchange: update });
  const outlines = checkbox("Receptive fields", { checked: model.anySplit, onchange: update });
  const [picture, legend, note] = [chart("curve"), h("div.legend"), h("p.hint")];
  const view = h("div.stack.live", picture, legend);
  const controls = h(
    "div.row",
    yMenu,
    h("span.muted", "against"),
    xMenu,
    h("div.row.end", model.anySplit && [hold, outlines]),
  );
  const element = card("Curve", null, controls, view, note);
  const backdrop = backdropOf(model, update);
  let question = null;

  const ask = follow(view, {
    ask: async (sweep) => ({
      ...sweep,
      answer: await post(path`models/${model.model}/predict`, requestOf(model, sweep)),
    }),
    show(sweep) {
      view.classList.remove("withheld");
      picture.draw(`${sweep.y.name} against ${sweep.x.name}`, () => curve(sweep));
      fill(legend, legendOf(sweep));
      note.textContent = backdrop.note;
    },
    fail: (error) => blank(error.message),
  });

  function blank(reason = "") {
    view.classList.add("withheld");
    note.textContent = reason;
  }

  function update() {
    const axes = question && chooseAxes(model, question, yMenu, xMenu, backdrop.says);
    element.hidden = Boolean(question) && !axes;
    if (!axes) {
      blank();
      return ask(null);
    }
    hold.hidden = [...question.known.keys()].every((name) => name === axes.x.name);
    outlines.hidden = axes.y.type === "category";
    const behind = backdrop.of(axes, outlines.input.checked && !outlines.hidden);
    return ask(sweepOf(model, question, axes, hold.input.checked, behind));
  }

  element.ask = (asked) => {
    question = asked;
    update();
  };
  return element;
}

/** Its `offer(columns, usual)` gives the column that the user picked, or else the usual one. */
function axisMenu(ariaLabel, onPick) {
  const menu = h("select", { ariaLabel });
  let picked;
  menu.onchange = () => {
    picked = menu.value;
    onPick();
  };
  menu.offer = (columns, usual) => {
    const chosen = columns.find(({ name }) => name === picked) ?? usual;
    const same =
      columns.length === menu.length && columns.every(({ name }, i) => name === menu[i].value);
    if (!same)
      fill(
        menu,
        columns.map(({ name }) => h("option", { value: name }, name)),
      );
    menu.selectedIndex = columns.indexOf(chosen);
    return chosen;
  };
  return menu;
}

/** By default x is the known column that says most about y. Null if nothing can be drawn. */
function chooseAxes(model, { known, wanted }, yMenu, xMenu, says) {
  const scales = model.columns.filter(
    ({ name, min, max }) => min !== max && (model.anySplit || known.has(name)),
  );
  const ys = wanted.filter((column) => scales.some((other) => other !== column));
  const y = yMenu.offer(ys, ys[0]);
  if (!y) return null;
  const xs = scales.filter((column) => column !== y);
  const merit = (x) => 2 * known.has(x.name) + says(x, y);
  return { x: xMenu.offer(xs, xs.toSorted((a, b) => merit(b) - merit(a))[0]), y };
}

function sweepOf(model, { known }, { x, y }, holding, { rows, fields }) {
  const held = new Map([...known].filter(([name]) => holding && name !== x.name));
  const marked =
    known.has(x.name) && held.size === known.size - 1
      ? { place: position(x, known.get(x.name)) }
      : null;
  const ends = [...extent(x), ...(marked ? [marked.place] : [])];
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const stops = Array.from({ length: STOPS + 1 }, (_, i) =>
    position(x, cellAt(x, low + ((high - low) * i) / STOPS)),
  );
  const places = [...new Set(marked ? [...stops, marked.place] : stops)]
    .filter((at) => !x.markers.includes(at))
    .sort((a, b) => a - b);
  const ordered = held.size ? byLikeness(rows, model.columns, held) : rows;
  const nearest = held.size && Math.round(NEAR_SHARE * rows.length);
  return {
    x,
    y,
    held,
    marked,
    places,
    fields,
    near: ordered.slice(0, nearest),
    far: ordered.slice(nearest),
  };
}

function requestOf(model, { x, y, held, places }) {
  const rows = places.map((place) => Object.fromEntries([...held, [x.name, cellAt(x, place)]]));
  return { ...requestFor(model, { known: held, wanted: [y] }, ["modes"]), rows };
}

function legendOf(sweep) {
  const key = (shape, tone, label) =>
    h("span", h(`i.${shape}`, { "--tone": `var(--${tone})` }), label);
  const isLabel = sweep.y.type === "category";
  const outside =
    sweep.answer.extrapolating.includes(true) &&
    key("dashed", isLabel ? "muted" : "warn", "extrapolating");
  if (isLabel)
    return [
      leadingLabels(sweep).map((label, k) => key("stroke", LABEL_COLOURS[k], label)),
      outside,
    ];
  return [
    key("stroke", "accent", "mean"),
    key("band", "accent", "90% range"),
    outside,
    peaks(sweep).length > 0 && key("dot", "second", "separate solutions"),
    sweep.far.length > 0 && key("dot.faint", "muted", "data"),
    sweep.near.length > 0 && key("dot", "text", "data nearest the held values"),
    sweep.fields.length > 0 && key("ring", "third", "receptive fields"),
  ];
}
