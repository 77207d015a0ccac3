// What the page knows. The interview's state is kept in sessionStorage, which outlasts a reload but not the tab.

import { Refusal, report, request } from "./api.js";

const STORAGE_KEY = `coldstart ${location.pathname}`;
const RECOMMENDATIONS = 12;

export const model = await request("model");

class Session {
  constructor() {
    this.onChange = () => {}; // called whenever there is something new to show
    this.where = undefined; // the filter on the recommendations
    this.saved = { ...fresh(), ...restore() };
    this.seenTiles = new Set(); // a tile that the user never scrolled to has not been passed over
    this.reply = null;
    this.recommendations = [];
    this.pending = 0;
    this.queue = Promise.resolve();
    this.listings = 0;
  }

  get usesTiles() {
    return model.tiles > 1 && this.saved.form === "tiles";
  }

  get adventure() {
    return model.adventure ? this.saved.adventure : undefined;
  }

  /** The tiles on show and those of them that are tapped, as the API takes them. */
  get screen() {
    const ids = this.usesTiles ? this.reply.questions.map((item) => item.id) : [];
    const liked = ids.filter((id) => this.saved.tapped.includes(id));
    const seen = ids.filter((id) => this.seenTiles.has(id) || liked.includes(id));
    return { shown: seen.length ? seen : ids, liked };
  }

  remember(changes) {
    Object.assign(this.saved, changes);
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(this.saved));
    } catch {
      history.replaceState(this.saved, ""); // storage is blocked, as it may be in a frame
    }
  }

  /** Send a turn. Turns wait for each other, because each needs the state that the one before it returns. */
  send(path, body = {}, changes = {}) {
    this.pending += 1;
    this.queue = this.queue.then(async () => {
      try {
        await this.turn(path, body, changes);
      } catch (error) {
        await this.recover(error);
      }
      this.pending -= 1;
      this.onChange();
    });
    return this.queue;
  }

  /** Tiles that were tapped count, even if the user leaves the screen by another way than its button. */
  async keepTaps() {
    if (!this.pending && this.screen.liked.length) {
      await this.send("answer", { screen: this.screen }, { tapped: [] });
    }
  }

  /** Send a change that may bring other tiles in place of those on show. */
  async edit(path, body) {
    await this.keepTaps();
    await this.send(path, body);
    if (this.where) {
      await this.relist();
    }
  }

  filter(where) {
    this.where = where;
    return this.relist();
  }

  /** Bring the recommendations up to date with the tapped tiles and the controls, which are not part of the state. */
  async relist() {
    const listing = ++this.listings;
    await this.queue;
    const list = { state: this.saved.state, count: RECOMMENDATIONS, adventure: this.adventure, where: this.where };
    const screen = this.screen.liked.length ? this.screen : undefined;
    const reply = await request("recommend", { ...list, screen }).catch((error) => this.recover(error));
    if (listing === this.listings && list.state === this.saved.state) {
      this.recommendations = reply.recommendations;
      this.onChange();
    }
  }

  async turn(path, body, changes) {
    const view = {
      tiles: this.usesTiles ? model.tiles : undefined,
      count: RECOMMENDATIONS,
      adventure: this.adventure,
      with_answers: true,
    };
    const state = path === "start" ? undefined : this.saved.state;
    this.reply = await request(path, { state, ...view, ...body });
    this.recommendations = this.reply.recommendations;
    this.remember({ state: this.reply.state, ...changes });
  }

  async recover(error) {
    if (!(error instanceof Refusal)) {
      throw error;
    }
    if (error.field === "state") {
      await report("Our questions have changed since you began.", "Start again");
      this.remember(fresh());
    } else {
      await report(`That did not work: ${error.message}`, "Carry on");
    }
    location.reload();
    await new Promise(() => {}); // nothing more is drawn on a page that is going away
  }
}

export const session = new Session();

function fresh() {
  return { state: null, form: "tiles", tapped: [], adventure: 0.5 };
}

function restore() {
  try {
    return JSON.parse(sessionStorage.getItem(STORAGE_KEY));
  } catch {
    return history.state;
  }
}
