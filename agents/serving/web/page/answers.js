// "Your answers": the dialog in which anything that the user has said can be changed or removed.

import { keyOf } from "./actions.js";
import { describe, editor, removalButton } from "./answering.js";
import { button, byId, drawList, element } from "./dom.js";
import { answers, changeAnswer } from "./interview.js";
import { live, show } from "./store.js";
import { row } from "./tiles.js";
import { words } from "./words.js";

const dialog = byId("answers");

export function drawAnswers() {
  const latestFirst = dialog.open ? answers().reverse() : [];
  const entries = latestFirst.map((given) => ({ given, isOpen: keyOf(given.item) === live.editing }));
  drawList(byId("answers-list"), entries, answerRow);
  byId("no-answers").hidden = entries.length > 0;
}

function answerRow({ given, isOpen }) {
  const { item } = given;
  const parts = row(item, given.removal ? words.removed : describe(given));
  // A tap has no other answer to change into: its screen is still open, so its tile has not been passed over.
  if (given.removal || given.isTap) {
    const summary = element("div", { className: "summary" }, ...parts);
    return element("li", { className: given.removal ? "removed" : "" }, summary, removalButton(given));
  }
  const toggle = { className: "summary", "aria-expanded": isOpen, "data-key": `edit ${keyOf(item)}` };
  const hint = element("span", { className: "hint" }, words.change);
  const summary = button({ ...toggle, onclick: () => toggleEditor(item) }, ...parts, hint);

  function change(answer) {
    summary.focus({ preventScroll: true }); // the editor is about to close
    live.editing = null;
    changeAnswer(given, answer);
  }
  return element("li", {}, summary, removalButton(given), isOpen && editor(given, change));
}

function toggleEditor(item) {
  show({ editing: live.editing === keyOf(item) ? null : keyOf(item) });
  dialog.querySelector(".editor")?.scrollIntoView({ block: "nearest" });
}

byId("review").onclick = () => {
  dialog.showModal();
  show({ editing: null, isLeaving: false });
};
dialog.onclose = () => show({ editing: null });
