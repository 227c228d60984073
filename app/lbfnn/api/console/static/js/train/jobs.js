// A running job's progress, and the list of a dataset's jobs.

import { Problem, get, path, post } from "../api.js";
import { fill, h } from "../dom.js";
import { moment, percent, spread } from "../format.js";
import { go, link } from "../router.js";
import { action, card, errorLine, numeric, table } from "../widgets.js";

const POLL_SECONDS = 0.4;
const TONES = { succeeded: ".good", failed: ".bad", running: ".accent" };

/** Its `watch(job)` follows a job to its end, and then opens the model that it made. */
export function progressPanel(onChange, signal) {
  const [stage, share, errors] = [h("span", { role: "status" }), h("span.muted"), errorLine()];
  const meter = h("progress", { ariaLabel: "Training" });
  let job;
  const cancel = action("Cancel", errors, () => post(path`jobs/${job.id}/cancel`));
  const panel = h(
    "div.progress",
    { hidden: true },
    h("div.row", stage, share),
    meter,
    cancel,
    errors,
  );

  function show(current) {
    if (current.status !== job?.status || current.id !== job.id) onChange(current);
    job = current;
    stage.textContent = job.status === "queued" ? "Waiting for a worker" : job.stage;
    share.textContent = percent(job.progress);
    meter.value = job.progress;
  }

  panel.watch = async (started) => {
    panel.hidden = false;
    try {
      show(started);
      while (!job.finished_at && !signal.aborted)
        show(await get(path`jobs/${job.id}`, { wait: POLL_SECONDS }));
    } finally {
      panel.hidden = true;
    }
    if (job.status === "failed") throw new Problem(job.error);
    if (job.model && !signal.aborted) go("model", job.model);
  };
  return panel;
}

/** Its `update(job)` adds a job or replaces it. */
export function jobsCard(jobs) {
  const place = h("div");
  const element = card("Runs on this dataset", null, place);
  const draw = () => {
    element.hidden = !jobs.length;
    fill(
      place,
      table("Runs", ["Started", "Network", "Status", numeric("Took"), "Result"], jobs.map(jobRow)),
    );
  };
  element.update = (job) => {
    jobs = jobs.some(({ id }) => id === job.id)
      ? jobs.map((old) => (old.id === job.id ? job : old))
      : [job, ...jobs];
    draw();
  };
  draw();
  return element;
}

function jobRow(job) {
  const took =
    job.started_at && job.finished_at
      ? (new Date(job.finished_at) - new Date(job.started_at)) / 1000
      : null;
  return h(
    "tr",
    h("td", moment(job.created_at)),
    h("td", job.training.variant),
    h("td", h(`span.chip${TONES[job.status] ?? ""}`, job.status)),
    h("td.number", spread({ type: "time" }, took)),
    h(
      "td.wrap",
      job.model ? h("a", { href: link("model", job.model) }, job.model) : job.error?.detail,
    ),
  );
}
