// The first step: naming favourites.

import { bestAnswer, isFavourite, removalButton } from "./answering.js";
import { announce, byId, drawList, element, setText } from "./dom.js";
import { addFavourite, answers } from "./interview.js";
import { setUpSearch } from "./search.js";
import { saved } from "./store.js";
import { poster } from "./tiles.js";
import { words } from "./words.js";

const FAVOURITES_WANTED = 3;

export function drawFavourites() {
  const favourites = answers().filter(isFavourite);
  const slots = Array.from({ length: Math.max(1, FAVOURITES_WANTED - favourites.length) }, (_, slot) => ({ slot }));
  drawList(byId("chosen"), [...favourites, ...slots], (entry) => (entry.item ? tile(entry) : emptySlot()));

  const count = favourites.filter((given) => !given.removal).length;
  setText(byId("favourites-count"), words.favouritesCount(count));
  setText(byId("favourites-next"), count ? words.continue : words.skipFavourites);
  byId("favourites-next").classList.toggle("primary", count > 0);
  byId("search").placeholder = saved.model.made_up ? words.searchMadeUp : words.search;
  byId("search").maxLength = saved.model.limits.search_characters;
}

function tile(given) {
  return element("li", { className: given.removal ? "tile removed" : "tile" }, poster(given.item), removalButton(given));
}

function emptySlot() {
  return element("li", { className: "slot", "aria-hidden": "true", onclick: () => byId("search").focus() });
}

setUpSearch((item) => {
  if (!answers().some((given) => given.item.id === item.id && isFavourite(given) && !given.removal)) {
    addFavourite(item, bestAnswer());
  }
  announce(words.itemAdded(item.title));
});
