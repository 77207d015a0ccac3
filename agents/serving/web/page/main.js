// Starts the page, and draws it whenever anything changes.

import { drawAnswers } from "./answers.js";
import { byId, keepingFocus, setText } from "./dom.js";
import { drawFavourites } from "./favourites.js";
import { rearrange } from "./listing.js";
import { drawNotice } from "./notice.js";
import { drawPicks, drawPicksSoFar } from "./picks.js";
import { ignoreRepeatedPresses, settleAgain } from "./presses.js";
import { drawQuestions } from "./questions.js";
import { currentStep, drawSteps, focusHeading } from "./steps.js";
import { live, onChange, save, saved } from "./store.js";
import { startSync } from "./sync.js";
import { takeTokenFromAddress, tokenInAddress } from "./visitor.js";
import { words } from "./words.js";

const DRAW_STEP = { favourites: drawFavourites, questions: drawQuestions, picks: drawPicks };

function draw() {
  if (saved.model) {
    drawFrame();
    drawSteps();
    DRAW_STEP[currentStep()]();
    drawPicksSoFar();
    drawAnswers();
  }
  drawNotice();
}

function drawFrame() {
  document.title = words.pageTitle({ brand: saved.model.brand });
  setText(byId("brand"), saved.model.brand);
  byId("made-up").hidden = !saved.model.made_up;
  byId("top").hidden = false;
  byId("main").hidden = false;
}

function enterStep() {
  const isLastStep = location.hash === "#picks";
  Object.assign(live, { pages: 1, isLeaving: false });
  rearrange();
  save({ hasFinished: saved.hasFinished || isLastStep, filter: isLastStep ? saved.filter : null });
}

for (const node of document.querySelectorAll("[data-text]")) {
  node.textContent = words[node.dataset.text];
}
for (const node of document.querySelectorAll("[data-label]")) {
  node.setAttribute("aria-label", words[node.dataset.label]);
}
takeTokenFromAddress();
ignoreRepeatedPresses();
onChange(() => keepingFocus(draw));
addEventListener("hashchange", () => {
  if (tokenInAddress()) {
    location.reload(); // so that no reply that is on its way reaches the next user
    return;
  }
  enterStep();
  settleAgain();
  if (saved.model && !byId("answers").open) {
    focusHeading();
  }
});
// A page that the browser has kept in memory may be behind what a later visit in this tab has stored.
addEventListener("pageshow", (event) => event.persisted && location.reload());
enterStep();
startSync();
