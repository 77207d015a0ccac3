// The search box: a combobox whose matches are chosen with the arrow keys and Enter, or with a tap.

import { request } from "./api.js";
import { announce, byId, drawList, element } from "./dom.js";
import { row } from "./tiles.js";
import { words } from "./words.js";

const TYPING_PAUSE_MILLISECONDS = 90;
const RETRY_MILLISECONDS = 2000;
const MATCHES = 6;

export function setUpSearch(onChoose) {
  const input = byId("search");
  const typed = () => input.value.trim();
  let matches = [];
  let matchesFor = "";
  let active = 0;
  let timer;

  function searchAfter(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(search, milliseconds);
  }

  async function search() {
    clearTimeout(timer);
    const query = typed();
    const path = `search?${new URLSearchParams({ q: query, count: MATCHES })}`;
    const found = query ? await request(path).catch(() => null) : { items: [] };
    if (query !== typed()) {
      return; // the user has typed on
    }
    matches = found?.items ?? [];
    matchesFor = found ? query : null;
    drawList(byId("results"), matches, option);
    byId("no-results").hidden = matches.length > 0;
    byId("no-results").textContent = found ? words.noMatches(query) : words.searchFailed;
    const isOpen = query !== "" && document.activeElement === input;
    setOpen(isOpen);
    if (isOpen) {
      announce(found ? words.matchCount(matches.length) : words.searchFailed);
    }
    if (isOpen && !found) {
      searchAfter(RETRY_MILLISECONDS);
    }
  }

  function option(item) {
    const onpointermove = () => activate(matches.findIndex((match) => match.id === item.id));
    return element("li", { role: "option", onclick: () => choose(item), onpointermove }, ...row(item));
  }

  function activate(index) {
    active = index;
    [...byId("results").children].forEach((node, at) => {
      node.id = `match-${at}`;
      node.setAttribute("aria-selected", at === index);
    });
    input.setAttribute("aria-activedescendant", matches[index] ? `match-${index}` : "");
  }

  function setOpen(open) {
    byId("dropdown").hidden = !open;
    input.setAttribute("aria-expanded", open);
    activate(open ? 0 : -1);
  }

  function choose(item) {
    input.value = "";
    matches = [];
    matchesFor = "";
    setOpen(false);
    onChoose(item);
  }

  input.onfocus = search;
  input.onblur = () => setOpen(false);
  input.oninput = () => searchAfter(TYPING_PAUSE_MILLISECONDS);
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length) {
      event.preventDefault();
      activate((active + step + matches.length) % matches.length);
      byId(`match-${active}`).scrollIntoView({ block: "nearest" });
    } else if (event.key === "Enter" && !event.isComposing) {
      const query = typed();
      if (matchesFor !== query) {
        await search();
      }
      if (matchesFor === query && matches[active]) {
        choose(matches[active]);
      }
    }
  };
  byId("dropdown").onmousedown = (event) => event.preventDefault(); // the input keeps the focus
}
