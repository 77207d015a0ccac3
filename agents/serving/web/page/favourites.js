// The first step: naming favourites.

import { removalButton } from "./answering.js";
import { byId, drawList, element, setText } from "./dom.js";
import { answers, isFavourite } from "./interview.js";
import { drawMatches } from "./search.js";
import { saved } from "./store.js";
import { poster } from "./tiles.js";
import { words } from "./words.js";

const FAVOURITES_WANTED = 3;

export function drawFavourites() {
  const favourites = answers().filter(isFavourite);
  const slots = Array.from({ length: Math.max(1, FAVOURITES_WANTED - favourites.length) }, (_, slot) => ({ slot }));
  drawList(byId("chosen"), [...favourites, ...slots], (entry) => (entry.item ? tile(entry) : emptySlot()));

  const count = favourites.filter((given) => !given.removal).length;
  setText(byId("favourites-count"), words.favouritesCount({ count }));
  setText(byId("favourites-next"), count ? words.continue : words.skipFavourites);
  byId("favourites-next").classList.toggle("primary", count > 0);
  const hint = saved.model.topics ? words.searchWithTopics : words.search;
  byId("search").placeholder = saved.model.made_up ? words.searchMadeUp : hint;
  byId("search").maxLength = saved.model.limits.search_characters;
  drawMatches();
}

function tile(given) {
  return element("li", { className: given.removal ? "tile removed" : "tile" }, poster(given.item), removalButton(given));
}

function emptySlot() {
  return element("li", { className: "slot", "aria-hidden": "true", onclick: () => byId("search").focus() });
}
