// How an item looks: its picture, or else a design of its own that its id decides.

import { element } from "./dom.js";
import { collage, exampleTitles, isTopic, topicPoster } from "./topics.js";
import { words } from "./words.js";

const MOTIFS = ["sun", "rings", "peaks", "stripes", "arch", "waves"];
const PALETTES = ["ember", "dusk", "ocean", "lagoon", "rose", "forest", "amber", "night", "slate", "wine"];
const LONG_TITLE = 30; // characters

function hash(text) {
  let value = 2166136261;
  for (const character of text) {
    value = Math.imul(value ^ character.codePointAt(0), 16777619);
  }
  return Math.imul(value ^ (value >>> 15), 2246822507) >>> 4;
}

/** The title and the line under it. "Matrix, The (1999)" becomes "The Matrix", and its year moves to that line. */
export function wording(item) {
  if (isTopic(item)) {
    return { title: item.title, caption: [words.topic, exampleTitles(item).join(", ")].filter(Boolean).join(" · ") };
  }
  const { title: listed, labels = [] } = item;
  const [, name, year] = listed.match(/^(.+) \((\d{4})\)$/) ?? [null, listed, ""];
  const title = name.replace(/^([^(]+), (The|An?)( \(.*)?$/, "$2 $1$3");
  return { title, caption: [year, labels.slice(0, 2).join(", ")].filter(Boolean).join(" · ") };
}

/** What a question is about: one title, or the two of a comparison. */
export function subject(item) {
  const { title } = wording(item);
  return item.versus ? words.pair({ first: title, second: wording(item.versus).title }) : title;
}

/** Why an item is recommended, with the title in that sentence worded as everywhere else. */
export function reason(item) {
  const [cause] = item.because;
  return cause ? item.reason.replace(cause.title, () => wording(cause).title) : item.reason;
}

/** The picture alone. It is shown whole, whatever its shape, over a blurred copy that fills the rest of the frame. */
export function art(item) {
  const choose = (choices, salt) => choices[hash(salt + item.id) % choices.length];
  const className = `art ${choose(MOTIFS, "motif")} ${choose(PALETTES, "palette")}`;
  const node = element("span", { className, "aria-hidden": "true" });
  node.style.setProperty("--x", choose(["24%", "36%", "50%", "62%"], "position"));
  if (item.image) {
    const image = (layer) => element("img", { className: layer, alt: "", loading: "lazy", src: item.image });
    node.append(image("backdrop"), image("picture"));
    node.lastChild.onerror = () => node.replaceChildren();
  }
  return node;
}

/** The picture with its title: under a real picture, and on a design. */
export function poster(item) {
  if (isTopic(item)) {
    return topicPoster(item);
  }
  const { title, caption } = wording(item);
  const isLong = title.length > LONG_TITLE || /[A-Z ]{12}/.test(title);
  const name = element("span", { className: isLong ? "name long" : "name", dir: "auto" }, title);
  const text = element("span", { className: "lettering" }, name, " ", element("small", { dir: "auto" }, caption));
  return element("span", { className: "poster", title: item.title }, art(item), text);
}

/** The parts of a row in a list: a small picture, the title, and a line under it. */
export function row(item, line = wording(item).caption) {
  const text = [element("strong", { dir: "auto" }, subject(item)), " ", element("small", {}, line)];
  return [isTopic(item) ? collage(item) : art(item), element("span", { className: "text" }, ...text)];
}
