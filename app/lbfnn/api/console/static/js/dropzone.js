// A place to drop or choose a file, which shows the progress of sending it.

import { h } from "./dom.js";
import { percent } from "./format.js";

// A file that is dropped beside a zone must not replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => event.preventDefault());

/** A file input that calls `onFile`, again if the same file is chosen twice. */
export function fileInput(onFile) {
  const onchange = ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) onFile(file);
  };
  return h("input.unseen", { type: "file", onchange });
}

/** Its `progress(file, share)` shows an upload, and `progress()` ends it. */
export function dropzone(title, onFile) {
  const formats = "CSV, Excel, Parquet, Arrow or JSON";
  const status = h("span.muted", { role: "status" }, formats);
  const meter = h("progress", { hidden: true, ariaLabel: "Upload" });
  const words = h("strong", `${title}, or `, h("span.link", "choose a file"));
  const zone = h("label.dropzone", fileInput(onFile), words, status, meter);
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer: { files } }) => {
    zone.classList.remove("over");
    if (files.length) onFile(files[0]);
  };
  zone.progress = (file, share) => {
    meter.hidden = !file;
    if (share < 1) meter.value = share;
    else meter.removeAttribute("value");
    if (!file) status.textContent = formats;
    else
      status.textContent =
        share < 1 ? `Sending ${file.name}: ${percent(share)}` : `Working on ${file.name}…`;
  };
  return zone;
}
