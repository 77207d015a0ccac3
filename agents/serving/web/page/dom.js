// Every text reaches the page through `element` or `textContent`, so that a title is never read as markup.

export const byId = (id) => document.getElementById(id);

const drawnFrom = new WeakMap(); // for each child that `drawList` made, its entry as JSON

/** A new element. A property such as "aria-label" becomes an attribute, and a child that is a string stays text. */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name === "role" || name.includes("-")) {
      node.setAttribute(name, value);
    } else {
      node[name] = value;
    }
  }
  node.append(...children.filter(Boolean));
  return node;
}

export function button(properties, ...children) {
  return element("button", { type: "button", ...properties }, ...children);
}

/** An unchanged text is left alone, or a screen reader would read it out again. */
export function setText(node, text) {
  if (node.textContent !== text) {
    node.textContent = text;
  }
}

/**
 * Give `parent` one child for each entry. The child of an unchanged entry is kept, so that a reply from the server
 * never swaps a control in the middle of a press or a drag.
 */
export function drawList(parent, entries, makeChild) {
  const earlier = new Map([...parent.children].map((child) => [drawnFrom.get(child), child]));
  const children = entries.map((entry) => {
    const json = JSON.stringify(entry);
    const child = earlier.get(json) ?? makeChild(entry);
    earlier.delete(json);
    drawnFrom.set(child, json);
    return child;
  });
  earlier.forEach((child) => child.remove());
  children.forEach((child, at) => {
    if (parent.children[at] !== child) {
      parent.insertBefore(child, parent.children[at] ?? null);
    }
  });
}

/** Run `draw`. If that takes away the focused control, its successor by `data-key` gets the focus, or the heading. */
export function keepingFocus(draw) {
  const focused = document.activeElement;
  draw();
  const focusHasMoved = ![focused, document.body].includes(document.activeElement);
  if (focused === document.body || focusHasMoved) {
    return;
  }
  const scope = document.querySelector("dialog[open]") ?? byId("main");
  const successors = scope.querySelectorAll(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  const candidates = [focused, ...successors, ...scope.querySelectorAll("h1, h2")];
  candidates.find((node) => node.getClientRects().length)?.focus({ preventScroll: true });
}

/** Say something to users of a screen reader. An open dialog silences all that is outside it, so it has its own voice. */
export function announce(text) {
  const voice = document.querySelector("dialog[open] .announcer") ?? byId("announcer");
  voice.textContent = text;
}
