// A key works the control whose data-key names it. Every page also works without this file.
"use strict";

const TEXT_FIELD = "textarea, input:not([type=checkbox])";
let sending = false;
let unsaved = false;

addEventListener("keydown", (event) => {
  const typing = event.target.matches(TEXT_FIELD);
  const command = event.ctrlKey || event.metaKey;
  if (typing && event.key === "Escape") event.target.blur();
  if (typing && command && event.key === "Enter") event.target.form.requestSubmit();
  if (typing || command || event.altKey || event.repeat || sending) return;
  if (event.key === "Enter" && event.target.matches("a, button, summary")) return;
  const control = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.dataset.confirm && !confirm(control.dataset.confirm)) return;
  if (control.matches(TEXT_FIELD)) control.select();
  else control.click();
  if (control.matches(`${TEXT_FIELD}, [type=checkbox]`)) control.focus();
});

function showScore() {
  const form = document.querySelector("#mark");
  if (!form) return;
  const most = Number(form.elements.score.dataset.most);
  const ticked = [...form.querySelectorAll("[name=item]:checked")];
  const sum = ticked.reduce((total, item) => total + Number(item.dataset.points), 0);
  const points = Number(Math.max(0, Math.min(sum, most)).toFixed(2));
  const shown = form.elements.score.value || (ticked.length ? String(points) : "");
  form.querySelector("output").textContent = shown && `${shown} / ${most}`;
}

addEventListener("input", ({ target }) => {
  if (target.form?.id !== "mark") return;
  unsaved = true;
  if (target.name === "item" && target.checked) {
    for (const other of target.form.querySelectorAll("[name=item]")) {
      if ((other.value === "none") !== (target.value === "none")) other.checked = false;
    }
  }
  showScore();
});

addEventListener("submit", (event) => {
  if (sending) return event.preventDefault();
  if (event.target.id === "mark") unsaved = false;
  sending = !unsaved; // the browser may yet ask whether to leave, and be told no
});

addEventListener("beforeunload", (event) => {
  if (unsaved) event.preventDefault();
});

addEventListener("pageshow", () => {
  sending = false;
  showScore();
});
