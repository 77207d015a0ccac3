// The first step: naming favourites.

import { bestAnswer } from "./answering.js";
import { announce, button, byId, element, fill } from "./dom.js";
import { setUpSearch } from "./search.js";
import { model, session } from "./session.js";
import { focusHeading } from "./steps.js";
import { poster } from "./tiles.js";

const FAVOURITES_WANTED = 3;

function favourites() {
  const isFavourite = (given) => given.arrival === "volunteered" && given.answer === bestAnswer(model.answers);
  return session.reply.answers.filter(isFavourite).map((given) => given.item);
}

export function drawFavourites() {
  const items = favourites();
  const tiles = items.map((item) => {
    const onclick = () => session.edit("change", { item: item.id, remove: true }).then(focusHeading);
    const remove = button({ className: "remove", "aria-label": `Remove ${item.title}`, onclick });
    return element("li", { className: "tile" }, poster(item), remove);
  });
  do {
    const slot = element("span", { className: "slot", onclick: () => byId("search").focus() });
    tiles.push(element("li", { "aria-hidden": "true" }, slot));
  } while (tiles.length < FAVOURITES_WANTED);
  fill(byId("chosen"), tiles);
  byId("favourites-count").textContent = items.length ? `${items.length} chosen` : "None chosen yet";
  byId("favourites-next").textContent = items.length ? "Continue" : "Skip this step";
  byId("favourites-next").classList.toggle("primary", items.length > 0);
}

async function addFavourite(item) {
  await session.edit("answer", { favourites: [item.id] });
  announce(`Added ${item.title}`);
}

setUpSearch(model.limits.search_characters, addFavourite);
if (model.made_up) {
  byId("search").placeholder = "Try “Lisbon”, “dragon” or “horror”";
}
