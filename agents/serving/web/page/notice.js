// Says when the page is waiting for the server, and what is wrong. It never takes the focus.

import { button, drawList, element } from "./dom.js";
import { continueAddress } from "./handover.js";
import { restart, state } from "./interview.js";
import { live, show } from "./store.js";
import { hasUnsent, isWaiting, sync } from "./sync.js";
import { words } from "./words.js";

const REMEDIES = {
  retry: sync,
  reload: () => location.reload(), // the host application then shows its way to sign in
  restart() {
    restart();
    location.hash = "";
    sync();
  },
  dismiss: () => show({ wasRefused: false }),
  continueUnsaved: () => location.assign(continueAddress(state())),
};
const REMEDY_FOR = { offline: "retry", server: "retry", signedOut: "reload", outdated: "restart" };

/** An open dialog disables all that is outside it, so it has a place for the notice too. */
export function drawNotice() {
  const current = document.querySelector("dialog[open] .notices") ?? document.querySelector("body > .notices");
  for (const place of document.querySelectorAll(".notices")) {
    drawList(place, place === current ? notices() : [], noticeElement);
  }
}

function notices() {
  if (live.problem) {
    const canBeSent = hasUnsent() && live.problem !== "outdated";
    const text = [words.problems[live.problem], canBeSent && words.unsent].filter(Boolean).join(" ");
    const remedies = [REMEDY_FOR[live.problem], live.isLeaving && "continueUnsaved"];
    return [{ text, remedies: remedies.filter(Boolean) }];
  }
  if (live.wasRefused) {
    return [{ text: words.refused, remedies: ["dismiss"] }];
  }
  return isWaiting() ? [{ text: hasUnsent() ? words.saving : words.loading }] : [];
}

function noticeElement({ text, remedies }) {
  if (!remedies) {
    return element("p", { className: "waiting", role: "status" }, text);
  }
  const buttons = remedies.map((name) => button({ "data-key": name, onclick: () => REMEDIES[name]() }, words[name]));
  return element("div", { className: "problem", role: "alert" }, element("p", {}, text), ...buttons);
}
