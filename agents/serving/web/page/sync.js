// Brings the server up to date with the page, one request at a time, and tries again until it has everything.
//
// `nextJob` looks at what is still missing. So the user may go on at any time, and a reload simply carries on.

import { ACTIONS } from "./actions.js";
import { Outage, Refusal, request } from "./api.js";
import { adventure, firstUnsent, form, isTurnCurrent, logWithout, state, tappedIds } from "./interview.js";
import { picksRequest, takePicks } from "./listing.js";
import { currentStep } from "./steps.js";
import { live, onChange, save, saved, show } from "./store.js";
import { describeService } from "./visitor.js";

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
  if (saved.inheritedTaps) {
    return inherit;
  }
  if (firstUnsent()) {
    return sendAction;
  }
  const showsPreview = saved.turn?.isPreview && currentStep() === "questions"; // the record lacks that it was shown
  if (recordedState !== state() || !isTurnCurrent() || showsPreview) {
    return saveState;
  }
  if (saved.hasFinished && !handoverState()) {
    return prepareHandover;
  }
  return picksKey === JSON.stringify(picksRequest()) ? null : fetchPicks;
}

async function fetchModel() {
  const service = await describeService();
  hasCheckedModel = true;
  save(service);
}

async function start() {
  if (saved.replaces) {
    await fetchModel(); // an experiment may have begun or ended since
  }
  const turn = await takeTurn("start", { replaces: saved.replaces, visitor: saved.visitor ?? undefined });
  save({ origin: turn.state, replaces: null, turn });
}

/** Make the old page's answers the first entry of the log. Its taps join a copy of the state, to get their cards. */
async function inherit() {
  const { origin, inheritedTaps: tapped } = saved;
  const { answers } = await request("save", { state: origin, tapped, with_answers: true, count: 0 });
  if (saved.origin === origin) {
    const isTap = ({ item, arrival, answer }) => arrival === "screen" && answer && tapped.includes(item.id);
    const earlier = answers.filter((given) => !isTap(given));
    save({
      log: [{ id: 0, kind: "inheritance", earlier, state: origin }, ...saved.log],
      taps: answers.filter(isTap).map(({ item }) => ({ item })),
      inheritedTaps: null,
    });
  }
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
  const tiles = turnForm === "tiles" ? saved.model.tiles : null;
  const preview = currentStep() !== "questions";
  const reply = await request(path, { ...body, tiles, preview, topics: true, count: 0 });
  recordedState = wasInStep ? reply.state : null;
  return { state: reply.state, form: turnForm, progress: reply.progress, questions: reply.questions, isPreview: preview };
}

/** The taps join a copy of the state, so that their screen is still open if the user goes back to it. */
async function prepareHandover() {
  const body = handoverRequest();
  live.handover = null;
  const reply = await request("save", body);
  live.handover = { key: JSON.stringify(body), state: reply.state };
}

function handoverRequest() {
  return { state: state(), tapped: tappedIds(), adventure: adventure(), finished: true, preview: true, count: 0 };
}

async function fetchPicks() {
  const body = picksRequest();
  takePicks(body, await request("recommend", body));
  picksKey = JSON.stringify(body);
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
  if (error.field === "where") {
    return save({ filter: null }); // its label has left the catalogue
  }
  if (error.field === "tapped" && saved.inheritedTaps?.length) {
    return save({ inheritedTaps: [] }); // they have all been answered since
  }
  if (!error.action) {
    throw new Outage("server");
  }
  if (saved.log.includes(error.action)) {
    live.wasRefused = true;
    save({ log: logWithout(error.action.id) });
  }
}
