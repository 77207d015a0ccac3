// Brings the server up to date with the page, one request at a time, and tries again until it has everything.
//
// `nextJob` looks at what is still missing. So the user may go on at any time, and a reload simply carries on.

import { ACTIONS } from "./actions.js";
import { Outage, Refusal, request } from "./api.js";
import { adventure, firstUnsent, form, isTurnCurrent, logWithout, state, tappedIds } from "./interview.js";
import { live, onChange, save, saved, show } from "./store.js";

const PICKS = 12;
const RETRY_SECONDS = [1, 2, 4, 8, 15]; // the last one repeats

let hasCheckedModel = false;
let recordedState = null; // the state that the server's record is known to match
let picksKey = null;
let isRunning = false;
let failures = 0;
let retryTimer = null;

export function startSync() {
  onChange(() => retryTimer ?? sync());
  addEventListener("online", sync);
  sync();
}

export const isWaiting = () => nextJob() !== null;

/** The state for the next page, or null until it holds all that the user has done. */
export function handoverState() {
  return !firstUnsent() && live.handover?.key === JSON.stringify(handoverRequest()) ? live.handover.state : null;
}

/** Whether the user has done something that the server should have by now, and has not. */
export function hasUnsent() {
  const lacksTaps = saved.hasFinished && tappedIds().length > 0 && !handoverState();
  return Boolean(firstUnsent() || saved.replaces || lacksTaps);
}

/** The attribute whose labels the picks can be narrowed to. */
export const filterAttribute = () => saved.model.filters.find((attribute) => attribute.values.length > 1);

export async function sync() {
  if (isRunning) {
    return;
  }
  isRunning = true;
  clearTimeout(retryTimer);
  retryTimer = null;
  try {
    for (let job = nextJob(); job; job = nextJob()) {
      await job().catch(recover);
      failures = 0;
      show({ problem: null });
    }
    if (live.problem) {
      show({ problem: null }); // the user has taken back what could not be sent
    }
  } catch (error) {
    if (!(error instanceof Outage)) {
      throw error;
    }
    retryTimer = setTimeout(sync, 1000 * (RETRY_SECONDS[failures++] ?? RETRY_SECONDS.at(-1)));
    show({ problem: error.kind });
  } finally {
    isRunning = false;
  }
}

function nextJob() {
  if (!hasCheckedModel) {
    return fetchModel;
  }
  if (!saved.origin) {
    return start;
  }
  if (firstUnsent()) {
    return sendAction;
  }
  if (recordedState !== state() || !isTurnCurrent()) {
    return saveState;
  }
  if (saved.hasFinished && !handoverState()) {
    return prepareHandover;
  }
  return picksKey === JSON.stringify(picksRequest()) ? null : fetchPicks;
}

async function fetchModel() {
  const model = await request("model");
  hasCheckedModel = true;
  save({ model });
}

async function start() {
  const turn = await takeTurn("start", { replaces: saved.replaces });
  save({ origin: turn.state, replaces: null, turn });
}

async function sendAction() {
  const action = firstUnsent();
  const [path, body] = ACTIONS[action.kind].request(action);
  try {
    const turn = await takeTurn(path, { state: state(), ...body });
    action.state = turn.state; // if the user has taken the action back meanwhile, it is no longer in the log
    save({ turn });
  } catch (error) {
    throw Object.assign(error, { action });
  }
}

/** After Back, Undo or a reload, the page's state is not the last one that the server saw. */
async function saveState() {
  const sent = state();
  const turn = await takeTurn("save", { state: sent });
  recordedState = sent;
  save({ turn: { ...turn, state: sent } });
}

async function takeTurn(path, body) {
  const turnForm = form();
  // The record ignores what looks like a late copy of an old request, so an action does not bring it back in step.
  const wasInStep = path === "start" || body.state === recordedState;
  recordedState = null; // a request whose reply is lost may have changed the record all the same
  live.handover = null;
  const reply = await request(path, { ...body, tiles: turnForm === "tiles" ? saved.model.tiles : null, count: 0 });
  recordedState = wasInStep ? reply.state : null;
  return { state: reply.state, form: turnForm, progress: reply.progress, questions: reply.questions };
}

/** The taps join a copy of the state, so that their screen is still open if the user goes back to it. */
async function prepareHandover() {
  const body = handoverRequest();
  live.handover = null;
  const reply = await request("save", body);
  live.handover = { key: JSON.stringify(body), state: reply.state };
}

function handoverRequest() {
  return { state: state(), tapped: tappedIds(), adventure: adventure(), count: 0 };
}

async function fetchPicks() {
  const body = picksRequest();
  live.picks = (await request("recommend", body)).recommendations;
  picksKey = JSON.stringify(body);
}

function picksRequest() {
  const liked = tappedIds().slice(-saved.model.limits.tiles);
  const attribute = filterAttribute();
  return {
    state: state(),
    screen: liked.length ? { shown: liked, liked } : null,
    where: attribute?.values.includes(live.filter) ? { [attribute.name]: live.filter } : null,
    adventure: adventure(),
    count: PICKS,
  };
}

/** Deal with a refusal so that the next job can go ahead, or else throw an `Outage`. */
async function recover(error) {
  if (!(error instanceof Refusal)) {
    throw error;
  }
  console.warn(error.message);
  const known = JSON.stringify(saved.model);
  await fetchModel();
  if (JSON.stringify(saved.model) !== known) {
    return; // the request was made for a model that has since been replaced
  }
  if (error.field === "state") {
    throw new Outage("outdated");
  }
  if (!error.action) {
    throw new Outage("server");
  }
  if (saved.log.includes(error.action)) {
    live.wasRefused = true;
    save({ log: logWithout(error.action.id) });
  }
}
