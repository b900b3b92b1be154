// Elements are only ever made here, and a string only ever becomes a text node or an attribute's
// value. That is why log text cannot turn into markup.

const PROPERTIES = new Set(["value", "checked"]);

/** h("a.button.quiet", { href, onclick, style: { width } }, ...children). Attributes are optional. */
export function h(name, ...rest) {
  return build((tag) => document.createElement(tag), name, rest);
}

export function svg(name, ...rest) {
  return build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);
}

/** Replaces an element's children. Arrays are flattened; false, null and undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

/** As `fill`, but the focus passes to the new control that has the old one's label. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children);
  if (!focused) return;
  const label = (control) =>
    control.ariaLabel ?? control.getAttribute("name") ?? control.textContent;
  const heirs = [...element.querySelectorAll(focused.localName)];
  heirs.find((heir) => label(heir) === label(focused))?.focus({ preventScroll: true });
}

function isShown(value) {
  return value !== false && value != null;
}

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const hasAttributes = rest[0] != null && Object.getPrototypeOf(rest[0]) === Object.prototype;
  for (const [key, value] of Object.entries(hasAttributes ? rest.shift() : {})) {
    if (key.startsWith("aria-") && value === false) element.setAttribute(key, value);
    else if (!isShown(value)) continue;
    else if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(key)) element[key] = value;
    else element.setAttribute(key, value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, rest);
}

/** Keys that work anywhere on the page, unless someone is typing or a dialog is open. */
export function shortcuts(actions, signal) {
  const listen = (event) => {
    const isTaken = event.target.closest("input, textarea, select, dialog, [popover]");
    if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  };
  document.addEventListener("keydown", listen, { signal });
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that is served over plain HTTP has no navigator.clipboard.
  const supply = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, { once: true });
  document.execCommand("copy");
}
