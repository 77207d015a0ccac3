// How a topic looks: a tinted card with its name and its examples, unlike an item's picture.

import { element } from "./dom.js";
import { art, wording } from "./tiles.js";

const LONG_NAME = /.{25}|\S{12}/;
const KIND_AND_LIKENESS = /^(?!More )(.+?)( like .+)$/; // "Crime like Heat and Casino" is set as a heading and a line
const TITLES = 3;
const TITLE_START = 12; // characters, by which to tell that a name such as "More like Dune" has an example already

export const isTopic = (item) => "examples" in item;

/** The titles of a topic's examples, less those that its name has. */
export function exampleTitles({ title: name, examples }) {
  const titles = examples.map((example) => wording(example).title);
  return titles.filter((title) => !name.includes(title.split(/[:(]/)[0].trim().slice(0, TITLE_START))).slice(0, TITLES);
}

export function collage({ examples }) {
  return element("span", { className: "collage", "aria-hidden": "true" }, ...examples.map(art));
}

export function topicPoster(topic) {
  const [, head, rest] = topic.title.match(KIND_AND_LIKENESS) ?? [null, topic.title];
  const likeness = rest && element("span", { className: "likeness" }, rest);
  const name = element("span", { className: LONG_NAME.test(head) ? "name long" : "name", dir: "auto" }, head, likeness);
  const titles = exampleTitles(topic).flatMap((title) => [" ", element("small", { dir: "auto" }, title)]);
  const text = element("span", { className: "about" }, name, ...titles);
  return element("span", { className: "topic", title: topic.title }, collage(topic), text);
}
