// The Train page: one button, with every option behind it.

import { get, post } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { link } from "../router.js";
import { subject } from "../subject.js";
import { attempt, card, emptyPage, errorLine, pageHead } from "../widgets.js";
import { jobsCard, progressPanel } from "./jobs.js";
import { trainingOptions } from "./options.js";

const LISTED_JOBS = 10;

export async function trainPage({ id, signal }) {
  const [dataset, picker] = await subject("datasets", id, "train");
  if (!dataset) {
    const upload = h("a.button.primary", { href: link("data") }, "Upload a table");
    return emptyPage(
      "Nothing to train on yet",
      "A model learns from a table of measurements.",
      upload,
    );
  }
  const [variants, jobs] = await Promise.all([
    get("variants"),
    get("jobs", { dataset: dataset.id, limit: LISTED_JOBS }),
  ]);
  const size = `${count(dataset.rows, "row")} · ${count(dataset.columns.length, "column")}`;
  const history = jobsCard(jobs.items);
  return [
    pageHead("Train", `${dataset.name} · ${size}`, picker),
    trainingCard(dataset, variants.items, jobs.items, history, signal),
    history,
  ];
}

function trainingCard(dataset, variants, jobs, history, signal) {
  const options = trainingOptions(dataset, variants);
  const train = h("button.primary.large", "Train");
  const progress = progressPanel(history.update, signal);
  const general = errorLine();
  const errors = { show: (error) => general.show(options.showError(error) ? null : error) };
  const run = (starting) => attempt(train, errors, async () => progress.watch(await starting()));
  const onsubmit = (event) => {
    event.preventDefault();
    run(() => post("jobs", { dataset: dataset.id, ...options.request() }));
  };
  const unfinished = jobs.find((job) => !job.finished_at);
  if (unfinished) run(() => unfinished);
  return card(
    "Learn how the columns go together",
    "The defaults suit most tables. You choose what is known and what is wanted later, for each question.",
    h(
      "form.stack",
      { onsubmit },
      h("div.row", train, options.summary),
      general,
      progress,
      options.element,
    ),
  );
}
