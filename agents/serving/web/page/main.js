// Starts the page, draws it whenever the session changes, and keeps the list of answers.

import { answerMenu } from "./answering.js";
import { byId, element, fill } from "./dom.js";
import { drawFavourites } from "./favourites.js";
import { drawPicks, drawPicksSoFar } from "./picks.js";
import { drawQuestions } from "./questions.js";
import { model, session } from "./session.js";
import { currentStep, focusHeading, showStep } from "./steps.js";
import { row, wording } from "./tiles.js";

const DRAW_STEP = { favourites: drawFavourites, questions: drawQuestions, picks: drawPicks };

function draw() {
  DRAW_STEP[currentStep()]();
  drawPicksSoFar();
  drawAnswers();
}

function drawAnswers() {
  const change = (body) => session.edit("change", body);
  const rows = session.reply.answers.toReversed().map((given) => {
    const { item } = given;
    const line = item.versus ? `or ${wording(item.versus).title}` : undefined;
    return element("li", {}, ...row(item, line), answerMenu(model.answers, given, change));
  });
  fill(byId("answers-list"), rows);
  byId("no-answers").hidden = rows.length > 0;
}

async function enterStep() {
  showStep();
  draw();
  if (currentStep() === "picks") {
    await session.keepTaps();
  } else if (session.where || session.screen.liked.length) {
    await session.filter(undefined);
  }
}

document.title = `${model.brand}: tell us what you like`;
byId("brand").textContent = model.brand;
byId("made-up").hidden = !model.made_up;
byId("favourites-link").hidden = !model.favourites;
byId("review").onclick = () => byId("answers").showModal();
byId("answers").onclose = () => document.body.append(byId("problem"));

await session.send(session.saved.state ? "next" : "start");
session.onChange = draw;
addEventListener("hashchange", () => {
  enterStep();
  focusHeading();
});
await enterStep();
