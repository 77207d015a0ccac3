// What the page knows. Each change is stored before it is shown or sent, so that no reload or outage loses it.

const STORAGE_KEY = `coldstart ${location.pathname}`;
const FORMAT = 2;

const listeners = [];

/** The part of `saved` that "Start again" resets. */
export function blankInterview() {
  return {
    origin: null, // the state that the server began with
    log: [], // the user's actions, oldest first. One that the server has taken holds the `state` that it led to
    taps: [], // tiles that are tapped and not yet submitted, as { item, removal }
    held: {}, // by form: the tiles, or the question, that stay on show whatever the server would ask
    turn: null, // the server's last `questions` and `progress`, the `state` and `form` that they are for, and `isPreview`
    hasFinished: false, // whether the user has gone to their picks. From then on, the server is given the taps too
    adventure: 0.5,
    filter: null, // the server's suggestion that the picks are narrowed to, as { title, where }
    inheritedTaps: null, // after an upgrade: the old page's tapped ids, until the server has described its answers
  };
}

/** Kept in sessionStorage, which outlasts a reload but not the tab. */
export const saved = {
  format: FORMAT,
  model: null, // the reply of GET v1/model
  form: "tiles", // or "single"
  actionCount: 0,
  userToken: null, // from the operator's link
  visitor: null, // the token with which interviews start
  arm: null,
  replaces: null, // the state of a discarded interview, until the server has erased it
  ...blankInterview(),
  ...restore(),
};

/** Kept until the page is reloaded. */
export const live = {
  picks: null, // in their places on the page, with those that have just been turned down
  pages: 1, // of picks; "Show more" adds one
  hasMore: false,
  filters: [], // those that the server suggests
  editing: null, // the key of the answer whose editor is open
  handover: null, // { key, state }: the state for the next page, and what it was made from
  problem: null, // a key of `words.problems`
  wasRefused: false,
  isLeaving: false, // Continue was pressed before the hand-over was ready
};

export function onChange(listener) {
  listeners.push(listener);
}

export function save(changes) {
  Object.assign(saved, changes);
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
  } catch {
    history.replaceState(saved, ""); // storage is blocked, as it may be in a frame
  }
  notify();
}

export function show(changes) {
  Object.assign(live, changes);
  notify();
}

function notify() {
  listeners.forEach((listener) => listener());
}

function restore() {
  let stored;
  try {
    stored = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    stored = history.state;
  }
  if (stored?.state && !stored.format) {
    // Release 0.2 kept the server's state, and no log.
    return { origin: stored.state, form: stored.form, adventure: stored.adventure, inheritedTaps: stored.tapped };
  }
  return stored?.format === FORMAT ? stored : {};
}
