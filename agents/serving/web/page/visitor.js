// Who the user is, and so which arm of an experiment they get.
//
// The operator's link may bring a token, as `#visitor=TOKEN`, which is kept for this tab alone. During an experiment,
// anybody else gets a token of their own. That one is kept in localStorage, so that they have one arm in every tab.

import { Refusal, request } from "./api.js";
import { blankInterview, save, saved } from "./store.js";

const STORAGE_KEY = `coldstart visitor ${location.pathname}`;

export const tokenInAddress = () => new URLSearchParams(location.hash.slice(1)).get("visitor");

/** Before the page starts. A new token begins a new interview. */
export function takeTokenFromAddress() {
  const userToken = tokenInAddress();
  if (!userToken) {
    return;
  }
  history.replaceState(history.state, "", location.pathname + location.search);
  if (userToken !== saved.userToken) {
    save({ ...blankInterview(), userToken, visitor: null, arm: null, model: null, replaces: null });
  }
}

/** The `model`, the `arm` and the `visitor`'s token. An interview under way keeps its arm. */
export async function describeService() {
  const model = await request(`model${armParameter("?")}`);
  if (saved.origin) {
    return { model };
  }
  if (!model.experiment && !saved.userToken) {
    return { model, visitor: null, arm: null };
  }
  const { visitor, arm } = await assign(model.experiment);
  return { visitor, arm, model: model.experiment ? await request(`model${armParameter("?", arm)}`) : model };
}

export const armParameter = (separator, arm = saved.arm) => (arm ? `${separator}arm=${encodeURIComponent(arm)}` : "");

/** During an experiment, tell the server what the user has done. The request outlasts the page. */
export function reportOutcome(name, state) {
  if (saved.model.experiment) {
    request("outcome", { name, event: name, state }, { keepalive: true }).catch(console.warn);
  }
}

async function assign(isExperiment) {
  const known = saved.userToken && (await ifGenuine(saved.userToken));
  if (known || !isExperiment) {
    return known ?? { visitor: null, arm: null };
  }
  const earlier = saved.visitor ?? withStorage((storage) => storage.getItem(STORAGE_KEY));
  const assigned = (earlier && (await ifGenuine(earlier))) || (await request("assign", {}));
  withStorage((storage) => storage.setItem(STORAGE_KEY, assigned.visitor));
  return assigned;
}

/** A token that the server refuses, as after a change of its secret, must not keep the user out. */
async function ifGenuine(visitor) {
  try {
    return await request("assign", { visitor });
  } catch (error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    console.warn(error.message);
    return null;
  }
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null; // storage is blocked, as it may be in a frame
  }
}
