// The recommendations: beside the first two steps, and as the last.

import { pickOf } from "./actions.js";
import { announce, button, byId, drawList, element, setText } from "./dom.js";
import { drawContinue } from "./handover.js";
import { answerAbout, answers, isDone, react, restart, undoReaction } from "./interview.js";
import { canShowMore, showMore } from "./listing.js";
import { currentStep, offeredSteps } from "./steps.js";
import { live, save, saved } from "./store.js";
import { isWaiting } from "./sync.js";
import { art, poster, reason, row, wording } from "./tiles.js";
import { words } from "./words.js";

const PICKS_SO_FAR = 6; // a page of them
const PICKS_IN_THE_STRIP = 3;
const ADVENTURE_LEVELS = [words.familiar, words.ratherFamiliar, words.balanced, words.ratherAdventurous, words.adventurous];

export function drawPicks() {
  const knowsNothing = answers().every((given) => given.skipped || given.removal);
  setText(byId("picks-lead"), knowsNothing ? words.picksLeadWithoutAnswers : words.picksLead);
  const asksNothing = offeredSteps().length === 1;
  byId("picks-lead").hidden = asksNothing && knowsNothing;
  byId("more").hidden = asksNothing || isDone();
  drawContinue();
  drawFilters();
  drawList(byId("picks-list"), shownPicks(), (pick) => pickElement(pick, poster(pick.item), element("p", {}, pick.why)));
  byId("picks-list").setAttribute("aria-busy", isWaiting());
  byId("no-picks").hidden = live.picks?.length !== 0;
  byId("show-more").hidden = !live.hasMore || !canShowMore();
}

export function drawPicksSoFar() {
  const all = shownPicks();
  const open = all.filter((pick) => !pick.given);
  const firstLeftOut = open[PICKS_SO_FAR * live.pages];
  const picks = firstLeftOut ? all.slice(0, all.indexOf(firstLeftOut)) : all;
  drawList(byId("so-far-list"), picks, (pick) => pickElement(pick, ...row(pick.item, pick.why)));
  byId("so-far-more").hidden = !firstLeftOut || !canShowMore();
  const items = open.slice(0, PICKS_SO_FAR).map((pick) => pick.item);
  drawList(byId("peek-art"), items.slice(0, PICKS_IN_THE_STRIP), art);
  setText(byId("peek-title"), items.map((item) => wording(item).title).join(" · "));
  drawAdventure();
}

/** Without the scores, which change with every answer and would have each pick drawn anew. */
function shownPicks() {
  const all = answers();
  return (live.picks ?? []).map((pick) => {
    const { score, because, reason: _, ...item } = pick;
    const given = answerAbout(pickOf(item), all);
    return { item, given, why: given ? words.reactions[given.answer] : reason(pick) };
  });
}

/** A pick with its reactions or, once one is `given`, with the Undo of that. */
function pickElement({ item, given }, ...parts) {
  const { title } = wording(item);
  const control = (text, onclick) => {
    return button({ "aria-label": words.about({ action: text, title }), "data-key": `react ${item.id}`, onclick }, text);
  };
  const choice = ([reaction, text]) => control(text, () => {
    react(item, reaction);
    announce(words.about({ action: text, title }));
  });
  const controls = given ? [control(words.undo, () => undoReaction(given))] : Object.entries(words.reactions).map(choice);
  const properties = { className: given ? "pick removed" : "pick", "data-pick": item.id };
  return element("li", properties, ...parts, element("div", { className: "reactions" }, ...controls));
}

/** The filter in use stays on offer, even if the server no longer suggests it. */
function drawFilters() {
  const isInUse = (filter) => filter?.title === saved.filter?.title;
  const filters = saved.filter && !live.filters.some(isInUse) ? [saved.filter, ...live.filters] : live.filters;
  const chips = (filters.length ? [null, ...filters] : []).map((filter) => ({ filter, isPressed: isInUse(filter) }));
  drawList(byId("filters"), chips, ({ filter, isPressed }) => {
    function onclick() {
      live.pages = 1;
      save({ filter });
    }
    return button({ "aria-pressed": isPressed, "data-key": `filter ${filter?.title}`, onclick }, filter?.title ?? words.all);
  });
}

function drawAdventure() {
  const control = byId("adventure-control");
  const place = byId(currentStep() === "picks" ? "picks-adventure" : "so-far-adventure");
  if (control.parentNode !== place) {
    place.append(control);
  }
  control.hidden = !saved.model.adventure;
  const level = Math.round(saved.adventure * (ADVENTURE_LEVELS.length - 1));
  byId("adventure").value = saved.adventure;
  byId("adventure").setAttribute("aria-valuetext", ADVENTURE_LEVELS[level]);
}

byId("adventure").oninput = () => save({ adventure: byId("adventure").valueAsNumber });
byId("show-more").onclick = showMore;
byId("so-far-more").onclick = showMore;
byId("peek").onclick = () => byId("peek").setAttribute("aria-expanded", byId("peek").ariaExpanded !== "true");
byId("restart").onclick = () => byId("confirm").showModal();
byId("confirm-restart").onclick = () => {
  Object.assign(live, { picks: null, filters: [] });
  restart();
  location.hash = "";
};
