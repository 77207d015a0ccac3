// Which recommendations are on show, and where.
//
// A reaction or "Show more" moves no pick that is still recommended, since the user may be about to press it. A pick
// that was turned down keeps its place too, for its Undo. Any other change brings the server's own order.

import { keyOf, pickOf } from "./actions.js";
import { adventure, answerAbout, answers, state, tappedIds } from "./interview.js";
import { currentStep } from "./steps.js";
import { live, saved, show } from "./store.js";

const PICKS = 12; // a page of them

let arrangedFor = null;

export function picksRequest() {
  const liked = tappedIds().slice(-saved.model.limits.tiles);
  const isLastStep = currentStep() === "picks";
  return {
    state: state(),
    screen: liked.length ? { shown: liked, liked } : null,
    where: isLastStep ? saved.filter?.where : null,
    adventure: adventure(),
    count: PICKS * live.pages,
    topics: true,
    with_filters: isLastStep,
  };
}

/** Keep the `reply` to a `picksRequest`. */
export function takePicks(request, reply) {
  const said = answers().filter((given) => !given.item.isPick && !given.removal);
  const cause = JSON.stringify([said.map((given) => [keyOf(given.item), given.answer]), request.where, request.adventure]);
  const earlier = cause === arrangedFor ? (live.picks ?? []) : [];
  arrangedFor = cause;
  live.picks = inPlaceOf(earlier, reply.recommendations);
  live.filters = reply.filters ?? live.filters;
  live.hasMore = reply.recommendations.length === request.count;
}

export const canShowMore = () => PICKS * (live.pages + 1) <= saved.model.limits.count;

export function showMore() {
  show({ pages: live.pages + 1 });
}

/** The next list comes in the server's order, without what was turned down. */
export function rearrange() {
  arrangedFor = null;
}

function inPlaceOf(earlier, latest) {
  const all = answers();
  const newcomers = latest.filter((pick) => !earlier.some(({ id }) => id === pick.id));
  const kept = earlier.map((pick) => {
    return latest.find(({ id }) => id === pick.id) ?? (answerAbout(pickOf(pick), all) ? pick : newcomers.shift());
  });
  return [...kept.filter(Boolean), ...newcomers];
}
