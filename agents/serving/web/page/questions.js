// The second step: screens of tiles, or one question at a time.

import { promptFor, singleQuestion } from "./answering.js";
import { announce, button, byId, element, fill } from "./dom.js";
import { model, session } from "./session.js";
import { focusHeading } from "./steps.js";
import { poster } from "./tiles.js";

const UNDER_THE_BAR = "0px 0px -124px 0px"; // on a phone, the bar and the picks cover this much

const sight = new IntersectionObserver(noteSeenTiles, { rootMargin: UNDER_THE_BAR, threshold: 0.6 });
let drawnQuestion = null;

export function drawQuestions() {
  const { questions, progress } = session.reply;
  const tiles = session.usesTiles;
  const { title, lead } = questionWording();
  byId("questions-title").textContent = title;
  byId("questions-lead").textContent = lead;
  byId("form-tiles").setAttribute("aria-pressed", tiles);
  byId("form-single").setAttribute("aria-pressed", !tiles);
  byId("forms").hidden = model.tiles < 2 || progress.done;
  byId("progress").value = progress.share;
  byId("progress-text").textContent = progressWords(progress);
  byId("skip").hidden = progress.done;
  byId("finish").textContent = progress.done ? "See your picks" : "Finish now";
  byId("finish").className = progress.done ? "button primary" : "button quiet";
  byId("next").hidden = !tiles || progress.done;
  if (tiles) {
    const tapped = session.screen.liked.length;
    byId("next").textContent = tapped ? `Next (${tapped})` : "None of these";
  }

  // Drawn only when it changes, so that a slider that is being moved is left alone.
  const key = JSON.stringify([tiles, questions]);
  if (key !== drawnQuestion) {
    drawnQuestion = key;
    fill(byId("question"), progress.done ? [] : [tiles ? screenOfTiles(questions) : oneQuestion(questions[0])]);
  }
  for (const tile of byId("question").querySelectorAll(".screen .tile")) {
    tile.setAttribute("aria-pressed", session.saved.tapped.includes(tile.dataset.item));
  }
}

function questionWording() {
  if (session.reply.progress.done) {
    return { title: "That's all we need", lead: "You can still change any of your answers." };
  }
  if (session.usesTiles) {
    return { title: "Tap the ones you like", lead: "Each screen follows from what you chose before." };
  }
  return { title: promptFor(model.answers), lead: "Each question follows from your answers so far." };
}

function progressWords(progress) {
  if (progress.done) {
    return "All done";
  }
  const count = session.usesTiles ? progress.screens_left : progress.questions_left;
  const unit = session.usesTiles ? "screen" : "question";
  return count === 1 ? `Last ${unit}` : `${count} ${unit}s to go`;
}

function screenOfTiles(items) {
  const tile = (item) => button({ className: "tile", "data-item": item.id, onclick: () => tap(item.id) }, poster(item));
  const tiles = items.map((item) => element("li", {}, tile(item)));
  session.seenTiles.clear();
  sight.disconnect();
  tiles.forEach((node) => sight.observe(node.firstChild));
  return element("ul", { className: "tiles screen", "aria-label": "Tiles" }, ...tiles);
}

function noteSeenTiles(entries) {
  for (const entry of entries.filter(({ isIntersecting }) => isIntersecting)) {
    session.seenTiles.add(entry.target.dataset.item);
  }
}

function tap(id) {
  const { tapped } = session.saved;
  session.remember({ tapped: tapped.includes(id) ? tapped.filter((other) => other !== id) : [...tapped, id] });
  drawQuestions();
  session.relist();
}

const about = (question) => ({ item: question.id, versus: question.versus?.id });

function oneQuestion(question) {
  const onAnswer = (value) => answer({ answers: [{ ...about(question), answer: value }] });
  return singleQuestion(model.answers, question, onAnswer);
}

async function answer(body) {
  if (session.pending) {
    return; // a second click on the question that is on its way out
  }
  await session.send("answer", body, { tapped: [] });
  const { progress, questions } = session.reply;
  if (progress.done) {
    location.hash = "picks";
  } else if (session.usesTiles) {
    focusHeading();
    announce(`New tiles. ${progressWords(progress)}`);
  } else {
    announce([questions[0].title, questions[0].versus?.title].filter(Boolean).join(" or "));
  }
}

function skip() {
  if (session.usesTiles) {
    return answer({ screen: { shown: session.screen.shown, skip: true } });
  }
  return answer({ answers: [{ ...about(session.reply.questions[0]), skip: true }] });
}

async function chooseForm(form) {
  await session.queue;
  await session.keepTaps();
  session.remember({ form });
  await session.send("next");
}

/** The next question arrives between the two clicks of a double click, and must not get the second. */
function ignoreDoubleClick(event) {
  if (event.detail === 2 && !event.target.closest(".screen")) {
    event.stopPropagation();
  }
}

byId("questions").addEventListener("click", ignoreDoubleClick, { capture: true });
byId("form-tiles").onclick = () => chooseForm("tiles");
byId("form-single").onclick = () => chooseForm("single");
byId("next").onclick = () => answer({ screen: session.screen });
byId("skip").onclick = skip;
