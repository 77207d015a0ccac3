// Requests to the server. Addresses are relative, so the page works wherever the application is mounted.

const TIMEOUT_MILLISECONDS = 15000;
const REFUSED = 422;
const SIGNED_OUT = [401, 403];

/** A request that did not get through, and may later. Its `kind` is a key of `words.problems`. */
export class Outage extends Error {
  constructor(kind) {
    super(kind);
    this.kind = kind;
  }
}

/** The API understood the request and refused it. Its message is for programmers, and is never shown. */
export class Refusal extends Error {
  constructor({ error, field }) {
    super(error);
    this.field = field;
  }
}

/** A GET, or with a body a POST. It throws an `Outage` or a `Refusal`. */
export async function request(path, body, extra = {}) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // The API never redirects, so a redirect is a host application's way to its sign-in page.
  const options = { ...post, ...extra, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) };
  const response = await fetch(`v1/${path}`, options).catch(() => {
    throw new Outage("offline");
  });
  if (response.type === "opaqueredirect" || SIGNED_OUT.includes(response.status)) {
    throw new Outage("signedOut");
  }
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) {
    return reply;
  }
  throw response.status === REFUSED && reply?.field ? new Refusal(reply) : new Outage("server");
}
