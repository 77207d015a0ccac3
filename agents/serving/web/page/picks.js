// The recommendations: beside the first two steps, and as the last.

import { button, byId, drawList, element, setText } from "./dom.js";
import { drawContinue } from "./handover.js";
import { answers, isDone, restart } from "./interview.js";
import { currentStep } from "./steps.js";
import { live, save, saved, show } from "./store.js";
import { filterAttribute, isWaiting } from "./sync.js";
import { art, poster, reason, row, wording } from "./tiles.js";
import { words } from "./words.js";

const PICKS_SO_FAR = 6;
const PICKS_IN_THE_STRIP = 3;
const FILTER_CHOICES = 10;

export function drawPicks() {
  const knowsNothing = answers().every((given) => given.skipped || given.removal);
  setText(byId("picks-lead"), knowsNothing ? words.picksLeadWithoutAnswers : words.picksLead);
  byId("more").hidden = isDone();
  drawContinue();
  drawFilters();
  drawList(byId("picks-list"), shownPicks(), ({ item, why }) => element("li", {}, poster(item), element("p", {}, why)));
  byId("picks-list").setAttribute("aria-busy", isWaiting());
  byId("no-picks").hidden = live.picks?.length !== 0;
}

export function drawPicksSoFar() {
  const picks = shownPicks().slice(0, PICKS_SO_FAR);
  const items = picks.map((pick) => pick.item);
  drawList(byId("so-far-list"), picks, ({ item, why }) => element("li", {}, ...row(item, why)));
  drawList(byId("peek-art"), items.slice(0, PICKS_IN_THE_STRIP), art);
  setText(byId("peek-title"), items.map((item) => wording(item).title).join(" · "));
  drawAdventure();
}

/** Without the scores, which change with every answer and would have each pick drawn anew. */
function shownPicks() {
  return (live.picks ?? []).map((pick) => {
    const { score, because, reason: _, ...item } = pick;
    return { item, why: reason(pick) };
  });
}

function drawFilters() {
  const labels = filterAttribute()?.values.slice(0, FILTER_CHOICES);
  const chips = (labels ? [null, ...labels] : []).map((label) => ({ label, isPressed: label === live.filter }));
  drawList(byId("filters"), chips, ({ label, isPressed }) => {
    const onclick = () => show({ filter: label });
    return button({ "aria-pressed": isPressed, "data-key": `filter ${label}`, onclick }, label ?? words.all);
  });
}

function drawAdventure() {
  const control = byId("adventure-control");
  const place = byId(currentStep() === "picks" ? "picks-adventure" : "so-far-adventure");
  if (control.parentNode !== place) {
    place.append(control);
  }
  control.hidden = !saved.model.adventure;
  const level = Math.round(saved.adventure * (words.adventureLevels.length - 1));
  byId("adventure").value = saved.adventure;
  byId("adventure").setAttribute("aria-valuetext", words.adventureLevels[level]);
}

byId("adventure").oninput = () => save({ adventure: byId("adventure").valueAsNumber });
byId("peek").onclick = () => byId("peek").setAttribute("aria-expanded", byId("peek").ariaExpanded !== "true");
byId("restart").onclick = () => byId("confirm").showModal();
byId("confirm-restart").onclick = () => {
  live.picks = null;
  restart();
  location.hash = "";
};
