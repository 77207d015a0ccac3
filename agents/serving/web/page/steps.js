// Which step is on show. It is kept in the address, so that the browser's back button works.

import { byId } from "./dom.js";
import { saved } from "./store.js";
import { tokenInAddress } from "./visitor.js";

const STEPS = ["favourites", "questions", "picks"];

/** Whether the flow has both screens and single questions. A model that an older page stored says nothing of flows. */
export const offersBothForms = () => saved.model.tiles > 1 && saved.model.questions !== false;

/** Those of the server's flow. */
export function offeredSteps() {
  const { favourites, questions = true, tiles } = saved.model;
  const isOffered = { favourites, questions: questions || tiles > 1, picks: true };
  return STEPS.filter((step) => isOffered[step]);
}

export function currentStep() {
  const offered = offeredSteps();
  return offered.find((step) => location.hash === `#${step}`) ?? offered[0];
}

export function drawSteps() {
  const step = currentStep();
  const offered = offeredSteps();
  if (step === "picks" && location.hash !== "#picks" && !tokenInAddress()) {
    location.replace("#picks"); // the flow asks nothing
  }
  document.body.dataset.step = step;
  document.querySelector(".steps").hidden = offered.length === 1;
  for (const name of STEPS) {
    const link = document.querySelector(`.steps [href="#${name}"]`);
    byId(name).hidden = name !== step;
    link.parentNode.hidden = !offered.includes(name);
    link.setAttribute("aria-current", name === step ? "step" : "false");
  }
  byId("favourites-next").hash = offered[1] ?? "";
  byId("more").hash = offered.at(-2) ?? "";
}

export function focusHeading() {
  scrollTo(0, 0);
  byId(`${currentStep()}-title`).focus({ preventScroll: true });
}
