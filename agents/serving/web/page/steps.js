// Which step is on show. It is kept in the address, so that the back button works.

import { byId } from "./dom.js";
import { model } from "./session.js";

export const STEPS = model.favourites ? ["favourites", "questions", "picks"] : ["questions", "picks"];

export const currentStep = () => STEPS.find((step) => location.hash === `#${step}`) ?? STEPS[0];

export function showStep() {
  const step = currentStep();
  document.body.dataset.step = step;
  byId("main").hidden = false;
  for (const name of STEPS) {
    byId(name).hidden = name !== step;
    document.querySelector(`.steps [href="#${name}"]`).setAttribute("aria-current", name === step ? "step" : "false");
  }
  byId(step === "picks" ? "picks-adventure" : "so-far-adventure").append(byId("adventure-control"));
}

export function focusHeading() {
  scrollTo(0, 0);
  byId(`${currentStep()}-title`).focus({ preventScroll: true });
}
