// The search box: a combobox whose matches are chosen with the arrow keys and Enter, or with a tap. They stay open
// after a choice, for a second one.

import { request } from "./api.js";
import { announce, button, byId, drawList, element } from "./dom.js";
import { addFavourite, answerAbout, answers, isFavourite, isRejection, rejectTopic, removeAnswer } from "./interview.js";
import { row, wording } from "./tiles.js";
import { isTopic } from "./topics.js";
import { armParameter } from "./visitor.js";
import { words } from "./words.js";

const TYPING_PAUSE_MILLISECONDS = 90;
const RETRY_MILLISECONDS = 2000;
const MATCHES = 24;
const ITEMS_BEFORE_TOPICS = 3;
const BROAD_TOPIC = 25; // items

const input = byId("search");
const typed = () => input.value.trim();
let matches = [];
let matchesFor = "";
let active = 0;
let hasAimed = false; // whether the user has moved among these matches with the arrow keys
let timer;

export function drawMatches() {
  const all = answers();
  drawList(byId("results"), matches.map((item) => ({ item, mark: markOf(answerAbout(item, all)) })), option);
  activate(active);
}

function markOf(given) {
  if (given && isRejection(given)) {
    return "rejected";
  }
  return given && isFavourite(given) ? "chosen" : "";
}

function option({ item, mark }) {
  const onpointermove = () => activate(matches.findIndex((match) => match.id === item.id));
  const properties = { role: "option", className: mark, "aria-checked": mark === "chosen", "data-match": item.id };
  const line = mark === "rejected" ? words.reactions.not_for_me : undefined;
  const rejection = isTopic(item) && mark !== "chosen" && rejectButton(item, mark === "rejected");
  return element("li", { ...properties, onclick: () => choose(item), onpointermove }, ...row(item, line), rejection);
}

/** For the pointer. With the keyboard, a topic is chosen and then changed in "Your answers". */
function rejectButton(topic, isRejected) {
  function onclick(event) {
    event.stopPropagation();
    if (isRejected) {
      removeAnswer(answerAbout(topic));
    } else {
      rejectTopic(topic);
    }
  }
  return button({ tabIndex: -1, onclick }, isRejected ? words.undo : words.reactions.not_for_me);
}

/** Choosing a favourite again takes it back, unless the user may not have seen that it is one. */
function choose(item, { isAimed = true } = {}) {
  const given = answerAbout(item);
  if (markOf(given) !== "chosen") {
    addFavourite(item);
    announce(words.itemAdded({ title: item.title }));
  } else if (isAimed) {
    removeAnswer(given);
    announce(words.itemRemoved({ title: item.title }));
  }
  input.select(); // so that typing starts a new search
}

function searchAfter(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(search, milliseconds);
}

async function search() {
  clearTimeout(timer);
  const query = typed();
  const path = `search?${new URLSearchParams({ q: query, count: MATCHES, topics: true })}${armParameter("&")}`;
  const found = query ? await request(path).catch(() => null) : { items: [], topics: [] };
  if (query !== typed()) {
    return; // the user has typed on
  }
  matches = found ? inOrder(query, found) : [];
  matchesFor = found ? query : null;
  hasAimed = false;
  drawMatches();
  byId("no-results").hidden = matches.length > 0;
  byId("no-results").textContent = found ? words.noMatches({ query }) : words.searchFailed;
  const isOpen = query !== "" && document.activeElement === input;
  setOpen(isOpen);
  if (isOpen) {
    announce(found ? words.matchCount({ count: matches.length }) : words.searchFailed);
  }
  if (isOpen && !found) {
    searchAfter(RETRY_MILLISECONDS);
  }
}

/** "action" means the genre, and not Action Jackson. But "matrix" means the film, and not the few with that word. */
function inOrder(query, { items, topics }) {
  const begins = (item) => wording(item).title.toLowerCase().replace(/^(the|an?) /, "").startsWith(query.toLowerCase());
  const leads = (topic) => begins(topic) && (topic.size >= BROAD_TOPIC || !items.slice(0, 1).some(begins));
  const others = topics.filter((topic) => !leads(topic));
  return [...topics.filter(leads), ...items.slice(0, ITEMS_BEFORE_TOPICS), ...others, ...items.slice(ITEMS_BEFORE_TOPICS)];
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
  byId("results").scrollTop = 0;
  input.setAttribute("aria-expanded", open);
  activate(open ? 0 : -1);
}

function close() {
  input.value = "";
  search();
}

input.onfocus = search;
input.onblur = () => setOpen(false);
input.oninput = () => searchAfter(TYPING_PAUSE_MILLISECONDS);
input.onkeydown = async (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && matches.length) {
    event.preventDefault();
    hasAimed = true;
    activate((active + step + matches.length) % matches.length);
    byId(`match-${active}`).scrollIntoView({ block: "nearest" });
  } else if (event.key === "Escape") {
    close();
  } else if (event.key === "Enter" && !event.isComposing) {
    const query = typed();
    if (matchesFor !== query) {
      await search();
    }
    if (matchesFor === query && matches[active]) {
      choose(matches[active], { isAimed: hasAimed });
    }
  }
};
byId("dropdown").onmousedown = (event) => event.preventDefault(); // the input keeps the focus
byId("close-results").onclick = () => {
  close();
  input.blur(); // a phone's keyboard goes too
};
