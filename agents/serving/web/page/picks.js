// The recommendations: beside the first two steps, and as the last.

import { button, byId, element, fill } from "./dom.js";
import { model, session } from "./session.js";
import { STEPS } from "./steps.js";
import { art, poster, reason, row, wording } from "./tiles.js";

const PICKS_SO_FAR = 6;
const FILTER_CHOICES = 10;
const ADVENTURE_WORDS = ["Familiar", "Rather familiar", "Balanced", "Rather adventurous", "Adventurous"];

const filter = model.filters.find((attribute) => attribute.values.length > 1);
let drawnPicks = [];

export function drawPicks() {
  const { answers, progress, state } = session.reply;
  const knowsNothing = answers.every((given) => given.skipped);
  byId("picks-lead").textContent = knowsNothing ? "Tell us more to make it yours." : "Based on what you told us.";
  byId("more").hidden = progress.done;
  if (model.continue_url) {
    const address = new URL(model.continue_url, location.href);
    address.hash = new URLSearchParams({ state });
    Object.assign(byId("continue"), { href: address, hidden: false });
  }
  const values = filter ? [null, ...filter.values.slice(0, FILTER_CHOICES)] : [];
  fill(byId("filters"), values.map(filterChip));
  const tiles = session.recommendations.map((item) => element("li", {}, poster(item), element("p", {}, reason(item))));
  fill(byId("picks-list"), tiles.length ? tiles : [element("li", { className: "lead" }, "Nothing more to show here.")]);
}

export function drawPicksSoFar() {
  const items = session.recommendations.slice(0, PICKS_SO_FAR);
  const rows = items.map((item) => {
    const className = drawnPicks.includes(item.id) ? "" : "new";
    return element("li", { className }, ...row(item, reason(item)));
  });
  drawnPicks = items.map((item) => item.id);
  fill(byId("so-far-list"), rows);
  fill(byId("peek-art"), items.slice(0, 3).map(art));
  byId("peek-title").textContent = items.map((item) => wording(item).title).join(" · ");
}

function filterChip(value) {
  const pressed = value === (session.where?.[filter.name] ?? null);
  const onclick = () => session.filter(value === null ? undefined : { [filter.name]: value });
  return button({ "aria-pressed": pressed, "data-key": `filter ${value}`, onclick }, value ?? "All");
}

function showAdventure() {
  const { adventure } = session.saved;
  const words = ADVENTURE_WORDS[Math.round(adventure * (ADVENTURE_WORDS.length - 1))];
  byId("adventure").value = adventure;
  byId("adventure").setAttribute("aria-valuetext", words);
}

showAdventure();
byId("adventure-control").hidden = !model.adventure;
byId("adventure").oninput = () => {
  session.remember({ adventure: byId("adventure").valueAsNumber });
  showAdventure();
  session.relist();
};
byId("peek").onclick = () => byId("peek").setAttribute("aria-expanded", byId("peek").ariaExpanded !== "true");
byId("restart").onclick = async () => {
  if (confirm("Start again from the beginning?")) {
    await session.send("start", {}, { tapped: [] });
    location.hash = STEPS[0];
  }
};
