// Which step is on show. It is kept in the address, so that the browser's back button works.

import { byId } from "./dom.js";
import { saved } from "./store.js";

const STEPS = ["favourites", "questions", "picks"];

export function currentStep() {
  const offered = saved.model.favourites ? STEPS : STEPS.slice(1);
  return offered.find((step) => location.hash === `#${step}`) ?? offered[0];
}

export function drawSteps() {
  const step = currentStep();
  document.body.dataset.step = step;
  byId("favourites-link").hidden = !saved.model.favourites;
  for (const name of STEPS) {
    byId(name).hidden = name !== step;
    document.querySelector(`.steps [href="#${name}"]`).setAttribute("aria-current", name === step ? "step" : "false");
  }
}

export function focusHeading() {
  scrollTo(0, 0);
  byId(`${currentStep()}-title`).focus({ preventScroll: true });
}
