// The kinds of action that a user can submit. Each says how it is sent, and what it does to the list of answers, so
// that the page can show its effect before the server has it. Items are the API's cards.

const about = (item) => ({ item: item.id, versus: item.versus?.id });

/** An item as the subject of a reaction, which stands beside any answer about that item. */
export const pickOf = (item) => ({ ...item, isPick: true });

export const keyOf = (item) => JSON.stringify([item.id, item.versus?.id, item.isPick]);

const reacting = (item, reaction) => ["react", { reactions: [{ item: item.id, reaction }] }];

const volunteer = (answers, { id, item, answer }) => give(answers, { item, answer, arrival: "volunteered", source: id });

/**
 * `form`: the form of question on which the action spends a turn, if it does.
 * `isEdit`: it alters an earlier answer. An answer's `source`, and a change's, is the id of the action that gave it.
 */
export const ACTIONS = {
  favourite: {
    request: ({ item }) => ["answer", { favourites: [item.id] }],
    apply: volunteer,
  },

  // "Not for me", of a topic.
  rejection: {
    request: ({ item }) => reacting(item, "not_for_me"),
    apply: volunteer,
  },

  // Its `item` is a `pickOf`, and its `answer` "not_for_me" or "have_it".
  reaction: {
    request: ({ item, answer }) => reacting(item, answer),
    apply: (answers, { id, item, answer }) => give(answers, { item, answer, arrival: "reaction", source: id }),
  },

  // What the user had said on the page of release 0.2. The server has it already.
  inheritance: {
    apply: (answers, { id, earlier }) => earlier.forEach((given) => give(answers, { ...given, source: id })),
  },

  question: {
    form: "single",
    request({ items: [item], answer, skipped }) {
      const given = skipped ? { skip: true } : { answer };
      return ["answer", { answers: [{ ...about(item), ...given }] }];
    },
    apply(answers, { id, items: [item], answer, skipped }) {
      give(answers, { item, answer, skipped, arrival: "asked", source: id });
    },
  },

  // `items` are all its tiles. `shown` has the ids of those that came into view, and `liked` of those that were tapped.
  screen: {
    form: "tiles",
    request: ({ shown, liked, skipped }) => ["answer", { screen: { shown, liked, skip: skipped } }],
    apply(answers, { id, items, shown, liked, skipped }) {
      for (const item of items.filter((tile) => shown.includes(tile.id))) {
        const answer = liked.includes(item.id);
        give(answers, { item, answer, skipped: skipped && !answer, arrival: "screen", source: id });
      }
    },
  },

  change: {
    isEdit: true,
    request: ({ item, answer }) => ["change", { ...about(item), answer }],
    apply: (answers, { item, answer }) => amend(answers, item, { answer, skipped: false }),
  },

  remove: {
    isEdit: true,
    request: ({ item }) => (item.isPick ? reacting(item, null) : ["change", { ...about(item), remove: true }]),
    apply: (answers, { id, item }) => amend(answers, item, { removal: id }),
  },
};

/** The answers that `log` leaves, by key and oldest first. A removed one stays until the user gives a new answer. */
export function answersOf(log) {
  const answers = new Map();
  for (const action of log) {
    if (!ACTIONS[action.kind].isEdit) {
      answers.forEach((given, key) => given.removal && answers.delete(key));
    }
    ACTIONS[action.kind].apply(answers, action);
  }
  return answers;
}

/** The latest question or screen that still costs a turn. One whose answers have all been removed does not. */
export function lastTurnOf(log) {
  const removed = new Set();
  for (const action of [...log].reverse()) {
    if (action.kind === "remove") {
      removed.add(keyOf(action.item));
    } else if (ACTIONS[action.kind].form) {
      const answered = action.items.filter((item) => action.shown?.includes(item.id) ?? true);
      if (answered.some((item) => !removed.has(keyOf(item)))) {
        return action;
      }
    }
  }
  return undefined;
}

function give(answers, given) {
  answers.delete(keyOf(given.item));
  answers.set(keyOf(given.item), given);
}

function amend(answers, item, changes) {
  Object.assign(answers.get(keyOf(item)), changes);
}
