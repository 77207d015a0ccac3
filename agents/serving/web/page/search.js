// The search box: a combobox whose matches are chosen with the arrow keys and Enter, or with a tap.

import { request } from "./api.js";
import { announce, byId, element } from "./dom.js";
import { row } from "./tiles.js";

const TYPING_PAUSE_MILLISECONDS = 90;
const MATCHES = 6;

export function setUpSearch(maxLength, onChoose) {
  const input = byId("search");
  let matches = [];
  let matchesFor = "";
  let active = 0;
  let timer;

  async function search() {
    const query = input.value.trim();
    const found = query ? await request(`search?${new URLSearchParams({ q: query, count: MATCHES })}`) : { items: [] };
    if (query !== input.value.trim()) {
      return; // the user has typed on
    }
    matches = found.items;
    matchesFor = query;
    byId("results").replaceChildren(...matches.map(option));
    byId("no-results").hidden = matches.length > 0;
    byId("no-results").textContent = `Nothing matches “${query}”.`;
    setOpen(query !== "" && document.activeElement === input);
    if (query) {
      announce(`Matches: ${matches.length}`);
    }
  }

  function option(item, index) {
    const properties = { id: `match-${index}`, role: "option", onclick: () => choose(item) };
    return element("li", { ...properties, onpointermove: () => activate(index) }, ...row(item));
  }

  function activate(index) {
    active = index;
    [...byId("results").children].forEach((node, at) => node.setAttribute("aria-selected", at === index));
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
    setOpen(false);
    onChoose(item);
  }

  input.maxLength = maxLength;
  input.onfocus = search;
  input.onblur = () => setOpen(false);
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_PAUSE_MILLISECONDS);
  };
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && matches.length) {
      event.preventDefault();
      activate((active + step + matches.length) % matches.length);
    } else if (event.key === "Enter" && !event.isComposing) {
      if (matchesFor !== input.value.trim()) {
        await search();
      }
      if (matches[active]) {
        choose(matches[active]);
      }
    }
  };
  byId("dropdown").onmousedown = (event) => event.preventDefault(); // the input keeps the focus
}
