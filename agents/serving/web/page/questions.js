// The second step: screens of tiles, or one question at a time.

import { prompt, questionCard } from "./answering.js";
import { announce, button, byId, drawList, element, setText } from "./dom.js";
import * as interview from "./interview.js";
import { settleAgain } from "./presses.js";
import { focusHeading, offersBothForms } from "./steps.js";
import { save, saved } from "./store.js";
import { poster, subject } from "./tiles.js";
import { isTopic } from "./topics.js";
import { words } from "./words.js";

const SEEN_SHARE = 0.6; // of a tile, which must come into view for it to count as seen

let sight = null; // watches the tiles on show
let seenIds = new Set();
let drawnForm = null;
let isExpectingQuestions = false; // the user has moved on, and is yet to be told where to

const usesTiles = () => interview.form() === "tiles";

export function drawQuestions() {
  const questions = interview.questions();
  const isDone = interview.isDone();
  drawHeading(isDone);
  drawButtons(questions, isDone);
  byId("question").setAttribute("aria-busy", !questions);
  if (questions) {
    drawItems(questions);
  } else if (drawnForm !== interview.form()) {
    drawItems([]); // otherwise, what was submitted stays in view while the page waits
  }
  for (const control of byId("question").querySelectorAll("button")) {
    control.setAttribute("aria-disabled", !questions);
  }
  if (questions && isExpectingQuestions) {
    isExpectingQuestions = false;
    introduce(questions);
  }
}

function drawHeading(isDone) {
  const asking = usesTiles() ? [words.tilesTitle, words.tilesLead] : [prompt(), words.singleLead];
  const [title, lead] = isDone ? [words.doneTitle, words.doneLead] : asking;
  setText(byId("questions-title"), title);
  setText(byId("questions-lead"), lead);
  setText(byId("progress-text"), progressWords());
  byId("progress").value = saved.turn?.progress.share ?? 0;
  byId("forms").hidden = !offersBothForms() || isDone;
  byId("form-tiles").setAttribute("aria-pressed", usesTiles());
  byId("form-single").setAttribute("aria-pressed", !usesTiles());
}

function progressWords() {
  const progress = saved.turn?.progress;
  if (!progress || progress.done) {
    return interview.isDone() ? words.done : "";
  }
  return usesTiles() ? words.screensLeft({ count: progress.screens_left }) : words.questionsLeft({ count: progress.questions_left });
}

function drawButtons(questions, isDone) {
  byId("back").hidden = !interview.canGoBack();
  setText(byId("finish"), isDone ? words.seePicks : words.finish);
  byId("finish").className = isDone ? "button primary" : "button quiet";
  byId("skip").hidden = isDone;
  byId("skip").setAttribute("aria-disabled", !questions);
  byId("next").hidden = isDone || !usesTiles();
  byId("next").setAttribute("aria-disabled", !questions);
  if (questions || !byId("next").textContent) {
    const tapped = interview.tappedIds();
    setText(byId("next"), words.next({ count: (questions ?? []).filter((item) => tapped.includes(item.id)).length }));
  }
}

function drawItems(items) {
  drawnForm = interview.form();
  const entries = items.length ? [{ items, form: drawnForm }] : [];
  const onAnswer = (answer) => submit(() => interview.submitQuestion({ answer }));
  drawList(byId("question"), entries, () => (usesTiles() ? screenOfTiles(items) : questionCard(items[0], onAnswer)));
  const tapped = interview.tappedIds();
  for (const tile of byId("question").querySelectorAll(".screen .tile")) {
    tile.setAttribute("aria-pressed", tapped.includes(tile.dataset.item));
  }
  for (const topic of items.filter(isTopic)) {
    const control = byId("question").querySelector(`[data-key="${CSS.escape(`reject ${topic.id}`)}"]`);
    const isRejected = Boolean(rejectionOf(topic));
    control.parentNode.classList.toggle("rejected", isRejected);
    setText(control, isRejected ? words.undo : words.reactions.not_for_me);
    const label = isRejected ? words.undoRejection : words.about;
    control.setAttribute("aria-label", label({ action: control.textContent, title: topic.title }));
  }
}

function rejectionOf(item) {
  const given = interview.answerAbout(item);
  return given && interview.isRejection(given) ? given : null;
}

/** "Not for me" on a topic's tile, and then its Undo. */
function rejectButton(topic) {
  function onclick() {
    if (!interview.questions()) {
      return;
    }
    interview.holdTiles();
    const rejection = rejectionOf(topic);
    if (rejection) {
      interview.removeAnswer(rejection);
    } else {
      interview.rejectTopic(topic);
    }
  }
  return button({ className: "reject", "data-key": `reject ${topic.id}`, onclick });
}

function screenOfTiles(items) {
  const tiles = items.map((item) => {
    const onclick = () => interview.questions() && !rejectionOf(item) && interview.toggleTap(item);
    return button({ className: "tile", "data-item": item.id, "data-key": `tile ${item.id}`, onclick }, poster(item));
  });
  watch(tiles);
  const cells = tiles.map((tile, at) => element("li", {}, tile, isTopic(items[at]) && rejectButton(items[at])));
  return element("ul", { className: "tiles screen", "aria-label": words.tiles }, ...cells);
}

/** Note which tiles come into view. Those under the bar at the bottom are not in view. */
function watch(tiles) {
  const covered = getComputedStyle(document.documentElement).scrollPaddingBottom;
  seenIds = new Set();
  sight?.disconnect();
  sight = new IntersectionObserver(noteSeenTiles, { rootMargin: `0px 0px -${covered} 0px`, threshold: SEEN_SHARE });
  tiles.forEach((tile) => sight.observe(tile));
}

function noteSeenTiles(entries) {
  for (const entry of entries.filter(({ intersectionRatio }) => intersectionRatio >= SEEN_SHARE)) {
    seenIds.add(entry.target.dataset.item);
  }
}

/** Nothing can be submitted while the page waits for its questions. */
function submit(send) {
  if (interview.questions()) {
    isExpectingQuestions = true;
    send();
  }
}

function introduce(questions) {
  settleAgain();
  if (!questions.length) {
    location.hash = "picks";
  } else if (!usesTiles()) {
    announce(subject(questions[0]));
  } else if (!byId("answers").open) {
    focusHeading();
    announce(words.newTiles({ progress: progressWords() }));
  }
}

function skip() {
  if (usesTiles()) {
    interview.submitScreen(seenIds, { skipped: true });
  } else {
    interview.submitQuestion({ skipped: true });
  }
}

byId("form-tiles").onclick = () => save({ form: "tiles" });
byId("form-single").onclick = () => save({ form: "single" });
byId("next").onclick = () => submit(() => interview.submitScreen(seenIds, { skipped: false }));
byId("skip").onclick = () => submit(skip);
byId("back").onclick = () => {
  isExpectingQuestions = true;
  interview.goBack();
};
// Somebody who has gone to another step meanwhile is not moved on when they return.
addEventListener("hashchange", () => {
  isExpectingQuestions = false;
});
