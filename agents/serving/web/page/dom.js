// Every text reaches the page through `element` or `textContent`, so that a title is never read as markup.

export const byId = (id) => document.getElementById(id);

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

/** Replace a node's children. The keyboard's focus goes to the successor of the control that had it. */
export function fill(node, children) {
  const focused = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children);
  if (focused) {
    node.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

/** Say something to users of a screen reader. */
export function announce(text) {
  byId("announcer").textContent = text;
}
