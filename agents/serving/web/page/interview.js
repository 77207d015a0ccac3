// The interview as the user has left it, and all that they can do to it. Nothing here waits for the server.
//
// The log of actions is the truth. Submitting adds to it; Back and Undo take an action out of it. The page is drawn
// from the log and the taps, and sync.js brings the server up to date with them.

import { ACTIONS, answersOf, keyOf, lastTurnOf, pickOf } from "./actions.js";
import { offersBothForms } from "./steps.js";
import { blankInterview, save, saved } from "./store.js";
import { isTopic } from "./topics.js";

// Where it stands

export function form() {
  if (offersBothForms()) {
    return saved.form;
  }
  return saved.model.tiles > 1 ? "tiles" : "single";
}

export const adventure = () => (saved.model.adventure ? saved.adventure : undefined);

export const firstUnsent = () => saved.log.find((action) => !action.state);

/** The state after the last action that the server has taken. */
export const state = () => saved.log.findLast((action) => action.state)?.state ?? saved.origin;

/** Whether the server's questions and progress follow from all that the user has submitted. */
export const isTurnCurrent = () => !firstUnsent() && saved.turn?.state === state() && saved.turn.form === form();

export const isDone = () => isTurnCurrent() && saved.turn.progress.done;

export const canGoBack = () => lastTurnOf(saved.log) !== undefined;

/** All that the user has said, oldest first: the submitted answers, and then the taps. */
export function answers() {
  const all = answersOf(saved.log);
  for (const { item, removal } of saved.taps) {
    if (!isSettled(all.get(keyOf(item)))) {
      all.delete(keyOf(item));
      all.set(keyOf(item), { item, answer: true, arrival: "screen", isTap: true, removal });
    }
  }
  return [...all.values()];
}

export function tappedIds() {
  return answers().filter((given) => given.isTap && !given.removal).map((given) => given.item.id);
}

/** The tiles or the question to show, or null while the page waits for them. */
export function questions() {
  if (isDone()) {
    return [];
  }
  const submitted = answersOf(saved.log);
  const held = saved.held[form()] ?? [];
  if (held.some((item) => !stands(submitted.get(keyOf(item))))) {
    const stays = (given) => !isSettled(given) || isRejection(given); // a rejected topic, for its Undo
    return held.filter((item) => stays(submitted.get(keyOf(item))));
  }
  return isTurnCurrent() ? saved.turn.questions : null;
}

const stands = (given) => given !== undefined && !given.removal;

/** A settled item takes no tap. A skip says nothing about its item, and so does not settle it. */
const isSettled = (given) => stands(given) && !given.skipped;

export const bestAnswer = () => saved.model.answers.values.at(-1) ?? saved.model.answers.scale[1];

export const worstAnswer = () => saved.model.answers.values[0] ?? saved.model.answers.scale[0];

export const isFavourite = (given) => given.arrival === "volunteered" && given.answer === bestAnswer();

export const isRejection = (given) => isTopic(given.item) && given.answer === worstAnswer();

/** The answer that stands about an item or a topic, among `all` the `answers()`. */
export function answerAbout(item, all = answers()) {
  return all.find((given) => keyOf(given.item) === keyOf(item) && !given.removal);
}

// Answering

export function addFavourite(item) {
  submit({ kind: "favourite", item, answer: bestAnswer() });
}

export function rejectTopic(item) {
  submit({ kind: "rejection", item, answer: worstAnswer() }, { taps: tapsWithout([item]) });
}

/** `reaction` is "not_for_me" or "have_it". */
export function react(item, reaction) {
  submit({ kind: "reaction", item: pickOf(item), answer: reaction });
}

/** Keep the tiles on show until the user submits them, whatever the server would now ask. */
export function holdTiles() {
  save({ held: { ...saved.held, tiles: questions() } });
}

/** A tap submits nothing. It holds its screen on show until the user submits that. */
export function toggleTap(item) {
  const taps = tappedIds().includes(item.id) ? tapsWithout([item]) : [...tapsWithout([item]), { item }];
  save({ taps, held: { ...saved.held, tiles: questions() } });
}

/** Spend a turn on the tiles on show. A tile that never came into view, by `seenIds`, has not been passed over. */
export function submitScreen(seenIds, { skipped }) {
  const items = questions();
  const submitted = answersOf(saved.log);
  const tapped = tappedIds();
  const open = items.filter((item) => tapped.includes(item.id) || !stands(submitted.get(keyOf(item))));
  const openIds = open.map((item) => item.id);
  const liked = openIds.filter((id) => tapped.includes(id));
  const shown = openIds.filter((id) => seenIds.has(id) || liked.includes(id));
  const screen = shown.length ? { shown, liked, skipped } : { shown: openIds, liked, skipped: true };
  submit({ kind: "screen", items, ...screen }, { taps: tapsWithout(items), held: { ...saved.held, tiles: null } });
}

/** Spend a turn on the question on show. `given` is `{ answer }` or `{ skipped: true }`. */
export function submitQuestion(given) {
  submit({ kind: "question", items: questions(), ...given }, { held: { ...saved.held, single: null } });
}

// Editing. `given` is one of `answers()`.

export function changeAnswer({ item, source, arrival }, answer) {
  if (item.isPick) {
    react(item, answer);
  } else if (arrival === "screen" && isRejection({ item, answer })) {
    rejectTopic(item);
  } else {
    submit({ kind: "change", item, source, answer });
  }
}

export function undoReaction({ source }) {
  save({ log: logWithout(source) });
}

export function removeAnswer({ item, isTap }) {
  if (isTap) {
    markTap(item, { removal: true });
  } else {
    submit({ kind: "remove", item }, { taps: tapsWithout([item]) });
  }
}

export function undoRemoval({ item, removal, isTap }) {
  if (isTap) {
    markTap(item, {});
  } else {
    save({ log: logWithout(removal) });
  }
}

/** Take back the last question or screen, and show it again with its taps. What the user has said since stays. */
export function goBack() {
  const turn = lastTurnOf(saved.log);
  const isLiked = (given) => given.source === turn.id && given.answer === true && !given.removal;
  const liked = answers().filter(isLiked).map((given) => given.item);
  const { form: turnForm } = ACTIONS[turn.kind];
  save({
    log: logWithout(turn.id),
    taps: [...tapsWithout(liked), ...liked.map((item) => ({ item }))],
    held: { ...saved.held, [turnForm]: turn.items },
    form: turnForm,
  });
}

export function restart() {
  save({ ...blankInterview(), replaces: state() ?? saved.replaces });
}

/** The log without an action and the edits of its answers. The actions after it are to be sent again. */
export function logWithout(id) {
  const at = saved.log.findIndex((action) => action.id === id);
  const log = saved.log.slice(0, at);
  for (const action of saved.log.slice(at + 1)) {
    const changesIt = action.source === id;
    const removesNothing = action.kind === "remove" && !stands(answersOf(log).get(keyOf(action.item)));
    if (!changesIt && !removesNothing) {
      log.push({ ...action, state: undefined });
    }
  }
  return log;
}

function submit(action, changes = {}) {
  const id = saved.actionCount + 1;
  // A tap that was removed can be put back for as long as any other answer can.
  const taps = (changes.taps ?? saved.taps).filter((tap) => ACTIONS[action.kind].isEdit || !tap.removal);
  save({ ...changes, taps, actionCount: id, log: [...saved.log, { id, ...action }] });
}

function tapsWithout(items) {
  return saved.taps.filter((tap) => !items.some((item) => keyOf(item) === keyOf(tap.item)));
}

function markTap(item, marks) {
  save({ taps: saved.taps.map((tap) => (tap.item.id === item.id ? { item, ...marks } : tap)) });
}
