// Predicted against actual values, with the line on which they would agree.

import { cell, cellAt } from "../format.js";
import { axis, colour, dots, line, padded, points } from "./chart.js";

export function agreement(column, { actual, predicted }) {
  const pairs = points(column, actual, column, predicted);
  const ends = padded(pairs.flatMap(({ x, y }) => [x, y]));
  const text = (place) => cell(column, cellAt(column, place));
  const label = ({ raw }) => `actual ${text(raw.x)}, predicted ${text(raw.y)}`;
  return {
    data: {
      datasets: [
        dots(pairs, colour("accent", 0.5), 2.5),
        line(
          ends.map((end) => ({ x: end, y: end })),
          colour("muted"),
          1,
          { borderDash: [4, 4] },
        ),
      ],
    },
    options: {
      plugins: { tooltip: { displayColors: false, callbacks: { label } } },
      scales: {
        x: axis(column, ends, `actual ${column.name}`),
        y: axis(column, ends, `predicted ${column.name}`),
      },
    },
  };
}
