// A column's histogram, or its labels' counts, as small bars.

import { chart, colour } from "./chart.js";

const MOST_BARS = 32;

export function histogram(column) {
  const counts = column.histogram?.counts ?? column.counts?.toSorted((a, b) => b - a);
  if (!counts) return null;
  const data = counts.slice(0, MOST_BARS);
  // The least count above zero still shows, because a lone outlier is what one looks for.
  const bars = { data: data.map((n) => n || null), minBarLength: 1.5, categoryPercentage: 0.94 };
  return chart("spark").draw(`Histogram of ${column.name}`, () => ({
    type: "bar",
    data: {
      labels: [...data.keys()],
      datasets: [{ ...bars, backgroundColor: colour("accent", 0.7) }],
    },
    options: {
      events: [],
      scales: { x: { display: false }, y: { display: false, max: Math.max(...data) } },
    },
  }));
}
