// A page that is a list, and a page for each thing in it.

import { fill, h } from "../lib/dom.js";
import { latest } from "../lib/tasks.js";

/**
 * `open(params, signal)` is called whenever one of the `names` changes in the URL. It returns an
 * `element`, and may return an `update(params)`, as a page does.
 */
export function subpages(names, open, lifetime) {
  const [element, nextLifetime] = [h("div.fill"), latest(lifetime)];
  let [shown, page] = [];
  const update = (params) => {
    const wanted = JSON.stringify(names.map((name) => params.get(name)));
    if (wanted !== shown) {
      [shown, page] = [wanted, open(params, nextLifetime())];
      fill(element, page.element);
    }
    page.update?.(params);
  };
  return { element, update };
}

/** A heading, after the link back to its list. It names the browser's tab too. */
export function heading(title, list, href) {
  document.title = [title, list, "Skidway"].filter(Boolean).join(" · ");
  const back = list && [h("a", { href }, list), title && h("span.muted", " / ")];
  return h("h1.cut", { title }, back, title);
}

/** A page that scrolls, with its heading and tools in a row at the top. */
export function frame(header, body) {
  return h("div.scroll.page", h("div.row", header), body);
}
