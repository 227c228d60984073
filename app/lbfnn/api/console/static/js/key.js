// The access key, and the dialog that asks for it.

const STORED = `lbfnn key ${location.pathname}`; // one host may mount several services
const dialog = document.getElementById("key-dialog");
const input = document.getElementById("key");
const forget = document.getElementById("forget-key");
let asking = null;

export const currentKey = () => sessionStorage.getItem(STORED);

/** Resolves to whether a key was entered. Callers that ask at once share one dialog. */
export function askForKey(complaint = "") {
  asking ??= new Promise((resolve) => {
    document.getElementById("key-error").textContent = complaint;
    dialog.returnValue = "";
    dialog.onclose = () => {
      const entered = dialog.returnValue === "use";
      if (entered) sessionStorage.setItem(STORED, input.value.trim());
      forget.hidden = !currentKey();
      input.value = "";
      asking = null;
      resolve(entered);
    };
    dialog.showModal();
  });
  return asking;
}

forget.hidden = !currentKey();
forget.onclick = () => {
  sessionStorage.removeItem(STORED);
  location.reload();
};
