// The last button, which leads to the operator's own page with the interview's state.

import { byId } from "./dom.js";
import { live, saved, show } from "./store.js";
import { handoverState } from "./sync.js";
import { reportOutcome } from "./visitor.js";

/** The state goes in the fragment, which no server's log sees. A route or parameters that are already there stay. */
export function continueAddress(state) {
  const address = new URL(saved.model.continue_url, location.href);
  if (state) {
    const fragment = address.hash.slice(1);
    const hasParameters = fragment.includes("?") || /^[^/]*=/.test(fragment);
    const separator = hasParameters ? "&" : "?";
    address.hash = `${fragment && fragment + separator}state=${encodeURIComponent(state)}`;
  }
  return address.href;
}

/** Until the server has everything, the button has no address to give. A press then takes effect once it has. */
export function drawContinue() {
  const link = byId("continue");
  link.hidden = !saved.model.continue_url;
  if (link.hidden) {
    return;
  }
  const state = handoverState();
  link.href = state ? continueAddress(state) : "#picks";
  link.setAttribute("aria-busy", live.isLeaving);
  if (state && live.isLeaving) {
    live.isLeaving = false;
    reportOutcome("continue", state);
    location.assign(link.href);
  }
}

byId("continue").onclick = (event) => {
  if (handoverState()) {
    reportOutcome("continue", handoverState());
  } else {
    event.preventDefault();
    show({ isLeaving: true });
  }
};
