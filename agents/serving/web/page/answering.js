// The controls for each kind of answer. `kind` is the `answers` object of GET v1/model.

import { button, element } from "./dom.js";
import { poster, wording } from "./tiles.js";

const MOST_BUTTONS = 11; // a finer scale gets a slider
const SLIDER_STEPS = 100;
const WORDS = { likes: ["Not for me", "I like it"], chosen: ["Not for me", "I'd choose it"] };
const PROMPTS = { likes: "Do you like it?", chosen: "Would you choose it?", pairs: "Which do you prefer?" };

export const promptFor = (kind) => PROMPTS[kind.kind] ?? "How would you rate it?";

export const bestAnswer = ({ values, scale }) => values.at(-1) ?? scale[1];

const short = (value) => String(Number(value.toPrecision(4)));

function isStars({ values }) {
  return [5, 10].includes(values.length) && values.every((value, at) => value === ((at + 1) * 5) / values.length);
}

/** An answer in words. */
export function describe(kind, value) {
  if (WORDS[kind.kind]) {
    return WORDS[kind.kind][value];
  }
  return isStars(kind) ? `${value} ${value === 1 ? "star" : "stars"}` : short(value);
}

/** The words for not knowing an item, or null where that is the same as not choosing it. */
export function unseenWords(kind) {
  if (kind.kind === "chosen") {
    return null;
  }
  return kind.kind === "pairs" ? "I don't know them" : "Haven't seen it";
}

/** One question, with controls that call `onAnswer` with a number, the preferred id, or null for not seen. */
export function singleQuestion(kind, question, onAnswer) {
  function choice(value, properties, ...children) {
    const key = question.versus && value ? "pair" : `answer ${value}`;
    return button({ "data-key": key, onclick: () => onAnswer(value), ...properties }, ...children);
  }

  const unseen = unseenWords(kind) && choice(null, { className: "unseen" }, unseenWords(kind));
  if (question.versus) {
    const tiles = [question, question.versus].map((item) => choice(item.id, { className: "tile" }, poster(item)));
    return element("div", { className: "card pair" }, tiles[0], element("span", {}, "or"), tiles[1], unseen);
  }
  const { title, caption } = wording(question);
  const controls = element("div", { role: "group", "aria-labelledby": "asked" }, scale(kind, choice, onAnswer), unseen);
  const heading = element("h2", { id: "asked", dir: "auto" }, title);
  const side = element("div", { className: "side" }, heading, element("p", {}, caption), controls);
  const picture = element("div", { "aria-hidden": "true" }, poster(question));
  return element("div", { className: "card single" }, picture, side);
}

function scale(kind, choice, onAnswer) {
  const { values } = kind;
  if (isStars(kind)) {
    const star = (value) => choice(value, { "aria-label": describe(kind, value), title: describe(kind, value) });
    const stars = values.map(star);
    return element("div", { className: values.length > 5 ? "stars halves" : "stars" }, ...stars);
  }
  if (values.length && values.length <= MOST_BUTTONS) {
    const choices = values.map((value) => choice(value, {}, describe(kind, value)));
    return element("div", { className: WORDS[kind.kind] ? "verdicts" : "levels" }, ...choices);
  }
  const levels = levelsOf(kind);
  const slider = element("input", { type: "range", max: levels.length - 1, "aria-label": "Your rating" });
  const rate = button({ className: "primary", "data-key": "rate", onclick: () => onAnswer(levels[slider.value]) });
  slider.value = Math.floor(levels.length / 2);
  slider.oninput = () => {
    slider.setAttribute("aria-valuetext", short(levels[slider.value]));
    rate.textContent = `Rate it ${short(levels[slider.value])}`;
  };
  slider.oninput();
  const ends = kind.scale.map((end) => element("span", { "aria-hidden": "true" }, short(end)));
  return element("div", { className: "slider" }, ends[0], slider, ends[1], rate);
}

function levelsOf({ values, scale: [low, high] }) {
  const level = (_, step) => Number((low + ((high - low) * step) / SLIDER_STEPS).toPrecision(10));
  return values.length ? values : Array.from({ length: SLIDER_STEPS + 1 }, level);
}

/** A menu for changing an earlier answer. It calls `onChange` with the body of POST v1/change. */
export function answerMenu(kind, given, onChange) {
  const options = alternatives(kind, given);
  if (given.skipped) {
    options.unshift(["Skipped", undefined]);
  }
  const about = { item: given.item.id, versus: given.item.versus?.id };
  const present = given.skipped ? undefined : given.answer;
  const nodes = options.map(([label, value]) =>
    element("option", { selected: value === present, disabled: value === undefined }, label),
  );
  const key = `menu ${about.item} ${about.versus}`;
  const menu = element("select", { "aria-label": given.item.title, "data-key": key }, ...nodes, new Option("Remove"));
  menu.onchange = () => {
    const chosen = options[menu.selectedIndex];
    onChange(chosen ? { ...about, answer: chosen[1] } : { ...about, remove: true });
  };
  return menu;
}

function alternatives(kind, { item, arrival, answer }) {
  if (arrival === "screen") {
    return [["Liked", true], ["Passed over", false]];
  }
  const unseen = unseenWords(kind) ? [[unseenWords(kind), null]] : [];
  if (item.versus) {
    return [...[item, item.versus].map((side) => [wording(side).title, side.id]), ...unseen];
  }
  const values = [...new Set([...levelsOf(kind), answer ?? bestAnswer(kind)])].sort((one, other) => other - one);
  return [...values.map((value) => [describe(kind, value), value]), ...unseen];
}
