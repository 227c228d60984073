// One column against another: the model's curve and band, over the data and the receptive fields.

import { cell, cellAt, extent, percent, position } from "../format.js";
import { axis, colour, dots, line, padded, points } from "./chart.js";

export const LABEL_COLOURS = ["accent", "second", "third", "fourth", "fifth"];

/** `sweep` holds `x` and `y`, the `places` along x, the API's `answer` there, and what to add. */
export function curve(sweep) {
  return sweep.y.type === "category" ? chances(sweep) : values(sweep);
}

/** The labels that get a line: those that are likeliest somewhere along the curve. */
export function leadingLabels({ y, answer }) {
  const best = (label) => Math.max(...answer.probabilities.map((row) => row[y.name][label]));
  return y.categories
    .map(String)
    .sort((a, b) => best(b) - best(a))
    .slice(0, LABEL_COLOURS.length)
    .sort();
}

function chances(sweep) {
  const { x, y, places, answer } = sweep;
  const datasets = leadingLabels(sweep).map((label, k) => {
    const data = places.map((at, i) => ({ x: at, y: answer.probabilities[i][y.name][label] }));
    const segment = { borderDash: (part) => outside(answer, part) && [5, 4] };
    return line(data, colour(LABEL_COLOURS[k]), 2.5, {
      label,
      segment,
      backgroundColor: colour(LABEL_COLOURS[k]),
    });
  });
  const side = axis({ type: "number" }, [-0.03, 1.03], `chance of ${y.name}`);
  side.ticks.callback = percent;
  return configuration(
    sweep,
    datasets,
    side,
    ({ raw, dataset }) => `${dataset.label}: ${percent(raw.y)}`,
  );
}

function values(sweep) {
  const { x, y, places, answer, near, far, fields, marked } = sweep;
  const along = (cellOf) => places.map((at, i) => ({ x: at, y: position(y, cellOf(i)) }));
  const mean = along((i) => answer.predictions[i][y.name]);
  const [low, high] = [0, 1].map((side) => along((i) => answer.quantiles[i][y.name][side]));
  const cloud = (rows) =>
    points(
      x,
      rows.map((row) => row[x.name]),
      y,
      rows.map((row) => row[y.name]),
    );
  const asked = places.indexOf(marked?.place);
  const segment = {
    borderDash: (part) => outside(answer, part) && [5, 4],
    borderColor: (part) => outside(answer, part) && colour("warn"),
  };
  const datasets = [
    dots(marked ? [mean[asked]] : [], colour(answer.extrapolating[asked] ? "warn" : "accent"), 6, {
      borderColor: colour("surface"),
      borderWidth: 2,
    }),
    line(mean, colour("accent"), 2.5, { segment, label: y.name }),
    dots(peaks(sweep), colour("second"), 2.5),
    line(low, "transparent", 0, { fill: "+1", backgroundColor: colour("accent", 0.17) }),
    line(high, "transparent", 0),
    dots(cloud(near), colour("text", 0.6), 2.2),
    dots(cloud(far), colour("muted", near.length ? 0.25 : 0.45), 2),
    ...fields.map((field) => line(points(x, field.x, y, field.y), colour("third", 0.45), 1)),
  ];
  const side = axis(
    y,
    padded([...extent(y), ...[...mean, ...low, ...high].map((point) => point.y)]),
    y.name,
  );
  return configuration(sweep, datasets, side, ({ dataIndex: i }) => {
    const text = (point) => cell(y, cellAt(y, point[i].y), answer.std[i][y.name]);
    return `${y.name} ${text(mean)} (${text(low)} to ${text(high)})`;
  });
}

/** The separate solutions, wherever there is more than one. */
export function peaks({ y, places, answer }) {
  return (answer.modes ?? []).flatMap(({ [y.name]: modes }, i) =>
    modes.length > 1 ? modes.map((mode) => ({ x: places[i], y: position(y, mode.value) })) : [],
  );
}

function outside({ extrapolating }, { p0DataIndex, p1DataIndex }) {
  return extrapolating[p0DataIndex] || extrapolating[p1DataIndex] || undefined;
}

function configuration({ x, places }, datasets, side, label) {
  const title = ([item]) => item && `${x.name} ${cell(x, cellAt(x, item.raw.x))}`;
  return {
    data: { datasets },
    options: {
      interaction: { mode: "curve" },
      plugins: { tooltip: { displayColors: false, callbacks: { title, label } } },
      scales: { x: axis(x, padded(places, 0.015), x.name), y: side },
    },
  };
}

// The tooltip follows the labelled lines, and passes over the dots and outlines around them.
globalThis.Chart.Interaction.modes.curve = (chart, event) =>
  chart.data.datasets.flatMap(({ label }, datasetIndex) => {
    if (label === undefined) return [];
    const elements = chart.getDatasetMeta(datasetIndex).data;
    const gaps = elements.map((element) => Math.abs(element.x - event.x));
    const index = gaps.indexOf(Math.min(...gaps));
    return index < 0 ? [] : [{ element: elements[index], datasetIndex, index }];
  });
