// The words and the controls for each kind of answer. The kind is the `answers` object of GET v1/model.

import { keyOf } from "./actions.js";
import { announce, button, element } from "./dom.js";
import { bestAnswer, isFavourite, isRejection, removeAnswer, undoRemoval, worstAnswer } from "./interview.js";
import { saved } from "./store.js";
import { poster, subject, wording } from "./tiles.js";
import { isTopic } from "./topics.js";
import { numeral, words } from "./words.js";

const MOST_BUTTONS = 11; // a finer scale gets a slider
const SLIDER_STEPS = 100;

const kind = () => saved.model.answers;

export const prompt = () => words.singleTitle[kind().kind] ?? words.ratingTitle;

/** An earlier answer in words. */
export function describe(given) {
  const { item, answer } = given;
  if (given.skipped) {
    return words.skipped;
  }
  if (item.isPick) {
    return words.reactions[answer];
  }
  if (isRejection(given)) {
    return words.reactions.not_for_me;
  }
  if (given.arrival === "screen") {
    return answer ? words.liked : words.passedOver;
  }
  if (answer === null) {
    return unknownWords(item);
  }
  if (item.versus) {
    return words.preferred({ title: wording(answer === item.id ? item : item.versus).title });
  }
  return isFavourite(given) ? words.favourite : valueWords(answer);
}

/** One question, with controls that call `onAnswer` with a number, the preferred id, or null for not known. */
export function questionCard(item, onAnswer) {
  const choices = new Choices(onAnswer);
  if (item.versus) {
    const tile = (side) => button({ className: "tile", "data-key": "pair", onclick: () => onAnswer(side.id) }, poster(side));
    const or = element("span", { className: "or" }, words.or);
    return element("div", { className: "card pair" }, tile(item), or, tile(item.versus), choices.unknown(item));
  }
  const { title, caption } = wording(item);
  const controls = element("div", { role: "group", "aria-labelledby": "asked" }, choices.scale(), choices.unknown(item));
  const heading = element("h2", { id: "asked", dir: "auto" }, title);
  const side = element("div", { className: "side" }, heading, element("p", {}, caption), controls);
  const picture = element("div", { "aria-hidden": "true" }, poster(item));
  return element("div", { className: "card single" }, picture, side);
}

/** The controls for changing an earlier answer. They are buttons, so that moving among them changes nothing. */
export function editor(given, onAnswer) {
  const { item } = given;
  const choices = new Choices(onAnswer, given);
  const group = { className: "editor", role: "group", "aria-label": subject(item) };
  if (item.isPick) {
    return element("div", group, ...Object.entries(words.reactions).map((choice) => choices.button(...choice)));
  }
  const rejection = isTopic(item) && choices.button(worstAnswer(), words.reactions.not_for_me);
  if (given.arrival === "screen") {
    return element("div", group, choices.button(true, words.liked), choices.button(false, words.passedOver), rejection);
  }
  if (rejection) {
    return element("div", group, choices.button(bestAnswer(), words.favourite), rejection);
  }
  const side = (one) => choices.button(one.id, wording(one).title);
  const controls = item.versus ? [side(item), side(item.versus)] : [choices.scale()];
  return element("div", group, ...controls, choices.unknown(item));
}

/** The × of an answer, or the Undo that takes its place. */
export function removalButton(given) {
  const title = subject(given.item);
  const key = { "data-key": `removal ${keyOf(given.item)}` };
  if (given.removal) {
    const undo = { className: "undo", "aria-label": words.undoRemoval({ title }), onclick: () => undoRemoval(given) };
    return button({ ...key, ...undo }, words.undo);
  }
  function remove() {
    removeAnswer(given);
    announce(words.itemRemoved({ title }));
  }
  return button({ ...key, className: "remove", "aria-label": words.removeItem({ title }), onclick: remove });
}

/** Makes the buttons of one question. The one for an `earlier` answer shows as pressed. */
class Choices {
  constructor(onAnswer, earlier) {
    this.onAnswer = onAnswer;
    this.earlier = earlier;
  }

  button(value, text, properties = {}) {
    const node = button({ "data-key": `answer ${value}`, onclick: () => this.onAnswer(value), ...properties }, text);
    if (this.earlier) {
      node.setAttribute("aria-pressed", !this.earlier.skipped && this.earlier.answer === value);
    }
    return node;
  }

  /** Nothing, where not knowing an item is the same as not choosing it. */
  unknown(item) {
    return kind().kind !== "chosen" && this.button(null, unknownWords(item), { className: "unknown" });
  }

  scale() {
    const { values } = kind();
    if (isStars()) {
      const star = (value) => this.button(value, "", { "aria-label": valueWords(value), title: valueWords(value) });
      return element("div", { className: values.length > 5 ? "stars halves" : "stars" }, ...values.map(star));
    }
    if (values.length && values.length <= MOST_BUTTONS) {
      const buttons = values.map((value) => this.button(value, valueWords(value)));
      return element("div", { className: words.verdicts[kind().kind] ? "verdicts" : "levels" }, ...buttons);
    }
    return this.slider();
  }

  slider() {
    const levels = sliderLevels();
    const slider = element("input", { type: "range", max: levels.length - 1, "aria-label": words.yourRating });
    const rate = button({ className: "primary", "data-key": "rate", onclick: () => this.onAnswer(levels[slider.value]) });
    const earlier = levels.indexOf(this.earlier?.answer);
    slider.value = earlier < 0 ? Math.floor(levels.length / 2) : earlier;
    slider.oninput = () => {
      slider.setAttribute("aria-valuetext", numeral(levels[slider.value]));
      rate.textContent = words.rate({ value: numeral(levels[slider.value]) });
    };
    slider.oninput();
    const [low, high] = kind().scale.map((end) => element("span", { "aria-hidden": "true" }, numeral(end)));
    return element("div", { className: "slider" }, low, slider, high, rate);
  }
}

function isStars() {
  const { values } = kind();
  return [5, 10].includes(values.length) && values.every((value, at) => value === ((at + 1) * 5) / values.length);
}

function valueWords(value) {
  const verdicts = words.verdicts[kind().kind];
  if (verdicts) {
    return value ? verdicts.yes : verdicts.no;
  }
  return isStars() ? words.stars({ count: value }) : numeral(value);
}

function unknownWords(item) {
  return item.versus ? words.unknownPair : words.unknown;
}

function sliderLevels() {
  const { values, scale: [low, high] } = kind();
  const level = (_, step) => Number((low + ((high - low) * step) / SLIDER_STEPS).toPrecision(10));
  return values.length ? values : Array.from({ length: SLIDER_STEPS + 1 }, level);
}
