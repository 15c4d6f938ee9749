// A key works the control whose data-key names it. Every page also works without this file.
"use strict";

const TEXT_FIELD = "textarea, input:not([type=checkbox])";
let sending = false;

addEventListener("keydown", (event) => {
  const typing = event.target.matches(`${TEXT_FIELD}, select`);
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
  if (target.matches("[data-all]")) {
    for (const box of target.form.querySelectorAll("[name=doubt]")) box.checked = target.checked;
  }
  if (target.form?.id !== "mark") return;
  if (target.name === "item" && target.checked) {
    for (const other of target.form.querySelectorAll("[name=item]")) {
      if ((other.value === "none") !== (target.value === "none")) other.checked = false;
    }
  }
  keepDraft(target.form);
  showScore();
});

// What is typed stays in this browser until it is saved, whatever becomes of the page or the server.
const TYPED = ["comment", "score", "reason"];

function seenBy(form) {
  return ["members", "rubric", "answers", "marks"].map((p) => form.elements[`seen_${p}`].value).join();
}

function keepDraft(form) {
  const draft = Object.fromEntries(TYPED.map((name) => [name, form.elements[name].value]));
  draft.items = new FormData(form).getAll("item");
  draft.seen = seenBy(form);
  localStorage.setItem(form.dataset.draft, JSON.stringify(draft));
}

function restoreDraft(form) {
  const draft = JSON.parse(localStorage.getItem(form.dataset.draft));
  if (!draft) return;
  const note = document.querySelector("#draft");
  note.hidden = false;
  if (draft.seen !== seenBy(form)) {
    // Filled in, it could be saved with one key over work that its writer has not seen.
    const typed = TYPED.map((name) => draft[name]).filter(Boolean).join(" · ");
    note.textContent = `Before this group changed, you typed and did not save: ${typed}`;
    note.hidden = !typed;
    return;
  }
  for (const name of TYPED) form.elements[name].value = draft[name];
  for (const box of form.querySelectorAll("[name=item]")) box.checked = draft.items.includes(box.value);
}

addEventListener("submit", (event) => {
  if (sending) return event.preventDefault();
  sending = true;
  if (event.target.id === "mark") sessionStorage.setItem("sent", event.target.dataset.draft);
});

addEventListener("DOMContentLoaded", () => {
  if (document.querySelector(".saved")) localStorage.removeItem(sessionStorage.getItem("sent"));
  sessionStorage.removeItem("sent");
  // A preview is the answer to a form. Back must open a page, and not offer to send that form again.
  const preview = document.querySelector("form[data-back]");
  if (preview) history.replaceState(null, "", preview.dataset.back);
  const form = document.querySelector("#mark");
  if (form) ("refused" in form.dataset ? keepDraft : restoreDraft)(form);
});

addEventListener("pageshow", () => {
  sending = false;
  showScore();
});
