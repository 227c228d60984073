// Sends a table file. If it cannot be read, offers the overrides that may cure that.

import { fill, h } from "../dom.js";
import { dropzone } from "../dropzone.js";
import { attempt, errorLine } from "../widgets.js";
import { readingForm } from "./reading.js";

const NOT_ABOUT_READING = [
  "unknown_column",
  "unknown_category",
  "unsupported_split",
  "invalid_request",
];

/** `send(file, overrides, onProgress)` does the work. The element's `again()` repeats the last. */
export function uploader(title, send) {
  const [errors, cure] = [errorLine(), h("div.stack")];
  const zone = dropzone(title, (file) => upload(file, {}));
  const element = h("div.uploader", zone, errors, cure);

  function upload(file, overrides) {
    return attempt(zone, errors, async () => {
      element.again = () => upload(file, overrides);
      fill(cure);
      try {
        zone.progress(file, 0);
        await send(file, overrides, (share) => zone.progress(file, share));
      } catch (error) {
        if (error.status === 422 && !NOT_ABOUT_READING.includes(error.code)) {
          offerOverrides(file, overrides, error);
        }
        throw error;
      } finally {
        zone.progress();
      }
    });
  }

  function offerOverrides(file, overrides, { message }) {
    const form = readingForm(overrides, {}, (chosen) => upload(file, chosen));
    fill(cure, h("h2", `Say how to read ${file.name}`), form);
    [...form.elements].find(({ name }) => name && message.includes(name))?.focus();
  }

  return element;
}
