// An answer's distribution, with its 90% range shaded and its mean marked.

import { extent, position } from "../format.js";
import { axis, colour, line, padded } from "./chart.js";

const MOST_ZOOM = 8;

export function distribution(column, { value, quantiles, density, extrapolating }) {
  const tone = extrapolating ? "warn" : "accent";
  const curve = density.values.map((at, i) => ({ x: position(column, at), y: density.density[i] }));
  const [mean, low, high] = [value, ...quantiles].map((at) => position(column, at));
  const top = 1.08 * Math.max(...density.density);
  const area = (opacity) => ({ fill: "origin", backgroundColor: colour(tone, opacity) });
  const marker = [
    { x: mean, y: 0 },
    { x: mean, y: top },
  ];
  const x = axis(column, view(column, [curve[0].x, curve.at(-1).x, mean]));
  return {
    data: {
      datasets: [
        line(marker, colour("text", 0.7), 1, { borderDash: [3, 3] }),
        line(curve, colour(tone), 2, area(0.08)),
        line(
          curve.filter((point) => point.x >= low && point.x <= high),
          "transparent",
          0,
          area(0.2),
        ),
      ],
    },
    options: {
      events: [],
      scales: {
        x: { ...x, grid: { ...x.grid, drawOnChartArea: false } },
        y: { display: false, min: 0, max: top },
      },
    },
  };
}

/** The column's whole range, so that the peak moves as one drags, unless it would be a needle. */
function view(column, places) {
  const [whole, own] = [padded([...places, ...extent(column)], 0.02), padded(places, 0.5)];
  return whole[1] - whole[0] > (MOST_ZOOM / 2) * (own[1] - own[0]) ? own : whole;
}
