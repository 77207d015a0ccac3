// One press does one thing. A press changes what lies under the finger or the focus, so the second half of a double
// click, or the repeat of a held key, would act on something that the user has not seen. Such presses end here.

const SETTLING_MILLISECONDS = 400;
const SAME_SPOT_PIXELS = 16;
const PRESSING_KEYS = ["Enter", " "];

let lastPress = null; // forgotten as soon as the user aims at something else

export function ignoreRepeatedPresses() {
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
  addEventListener("pointermove", onPointerMove, { capture: true });
}

/** Something new has arrived under the last press, which an impatient user may be about to repeat. */
export function settleAgain() {
  if (lastPress) {
    lastPress.time = performance.now();
  }
}

function onClick(event) {
  const byKey = event.detail === 0;
  const isSameAim = lastPress?.byKey === byKey && (byKey || isOnLastSpot(event));
  if (event.detail === 2 || (isSameAim && performance.now() - lastPress.time < SETTLING_MILLISECONDS)) {
    swallow(event);
  } else {
    lastPress = { byKey, x: event.clientX, y: event.clientY, time: performance.now() };
  }
}

function onKeyDown(event) {
  if (!PRESSING_KEYS.includes(event.key)) {
    lastPress = null;
  } else if (event.repeat && event.key === "Enter") {
    swallow(event); // a held space bar presses only once, when it is let go
  }
}

function onPointerMove(event) {
  if (lastPress && !lastPress.byKey && !isOnLastSpot(event)) {
    lastPress = null;
  }
}

function isOnLastSpot({ clientX, clientY }) {
  return Math.hypot(clientX - lastPress.x, clientY - lastPress.y) <= SAME_SPOT_PIXELS;
}

function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}
