// Brings in a model that was exported.

import { call } from "../api.js";
import { h } from "../dom.js";
import { fileInput } from "../dropzone.js";
import { go } from "../router.js";
import { attempt, errorLine } from "../widgets.js";

export function importButton() {
  const errors = errorLine();
  const send = async (file) => {
    const stem = file.name.replace(/(-\d+)?( \(\d+\))?\.lbfnn$/, "");
    const name = prompt("Import it as the next version of which model?", stem);
    if (name) go("model", (await call("POST", "models", { query: { name }, file })).model);
  };
  const control = h(
    "label.button",
    fileInput((file) => attempt(control, errors, () => send(file))),
    "Import a model",
  );
  return [control, errors];
}
