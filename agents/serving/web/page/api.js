// Requests to the server. Addresses are relative, so the page works wherever the application is mounted.

import { byId } from "./dom.js";

const TIMEOUT_MILLISECONDS = 15000;
const WORTH_RETRYING = [408, 429];

/** The server understood the request and refused it. Sending it again would not help. */
export class Refusal extends Error {
  constructor({ error, field }) {
    super(error);
    this.field = field;
  }
}

let waiting = null;

/** A GET, or with a body a POST. If it fails, the page says so and sends it again when the user asks. */
export async function request(path, body) {
  for (;;) {
    let problem = "The connection was lost. Your answers are safe.";
    try {
      const response = await send(path, body);
      if (response.ok) {
        return await response.json();
      }
      problem = "Something went wrong on our side. Your answers are safe.";
      if (response.status < 500 && !WORTH_RETRYING.includes(response.status)) {
        throw new Refusal(await response.json());
      }
    } catch (error) {
      if (error instanceof Refusal) {
        throw error;
      }
    }
    waiting ??= untilRetried(problem);
    await waiting;
  }
}

/** Show a problem and one button. Resolves when the button is pressed. */
export function report(text, action) {
  const banner = byId("problem");
  (document.querySelector("dialog[open]") ?? document.body).append(banner); // an open dialog disables all else
  banner.hidden = false;
  byId("problem-text").textContent = text;
  byId("problem-action").textContent = action;
  byId("problem-action").focus();
  return new Promise((resolve) => {
    byId("problem-action").onclick = () => {
      banner.hidden = true;
      resolve();
    };
  });
}

async function untilRetried(problem) {
  const focused = document.activeElement;
  const retry = () => byId("problem-action").click();
  addEventListener("online", retry);
  await report(problem, "Try again");
  removeEventListener("online", retry);
  focused?.focus();
  waiting = null;
}

function send(path, body) {
  const signal = AbortSignal.timeout(TIMEOUT_MILLISECONDS);
  if (body === undefined) {
    return fetch(`v1/${path}`, { signal });
  }
  const headers = { "Content-Type": "application/json" };
  return fetch(`v1/${path}`, { method: "POST", headers, body: JSON.stringify(body), signal });
}
