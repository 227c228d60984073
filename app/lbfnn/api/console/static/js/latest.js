// Keeps a view in step with a question that changes faster than the server answers.

/**
 * One request is under way at a time, so answers cannot overtake each other. `view` is busy,
 * which dims it, from the moment the question changes until the answer to that very question is
 * shown. `ask(question)` never sees the questions that were replaced while it was waiting.
 */
export function follow(view, { ask, show, fail }) {
  let newest = null;
  let running = false;

  async function run() {
    running = true;
    let asked;
    while (newest && asked !== newest) {
      asked = newest;
      try {
        const answer = await ask(asked);
        if (newest) show(answer, asked);
      } catch (error) {
        if (asked === newest) fail(error);
      }
    }
    running = false;
    view.ariaBusy = "false";
  }

  /** Takes a new object for each question, or null when there is none to answer. */
  return (question) => {
    newest = question;
    view.ariaBusy = String(question !== null);
    if (!running) run();
  };
}
