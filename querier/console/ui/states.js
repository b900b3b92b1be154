// What stands in for content that is loading, empty or failed. Each says what to do next.

import { fill, h, refill } from "../lib/dom.js";
import { latest } from "../lib/tasks.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

const MAX_HOLD_MS = 30_000;
const ADVICE = {
  0: "Check the server and your connection, then try again.",
  403: "Ask an administrator for access.",
  503: "This usually passes. An administrator can see on the Cluster page whether a node is down.",
};

export function loading(label = "Loading") {
  return h("div.state.loading", { role: "status" }, h("p", h("span.spinner"), `${label}…`));
}

export function empty(title, advice, ...actions) {
  return h("div.state", h("h2", title), h("p", advice), h("div.row", actions));
}

export function failure(error, retry) {
  if (error.status === undefined) reportError(error); // A fault of the console's own.
  const mayPass = retry && error.status !== 400 && error.status !== 403;
  return h(
    "div.state.failure",
    { role: "alert" },
    h("div.message", icon("warning"), h("span", error.message)),
    ADVICE[error.status] && h("p", ADVICE[error.status]),
    mayPass && button("Try again", retry),
  );
}

/** A place that shows the outcome of its latest load. Earlier loads are aborted. */
export class Slot {
  #next;
  #loadedAt = 0;

  constructor(name, lifetime) {
    this.element = h(name);
    this.element.classList.add("slot");
    this.#next = latest(lifetime);
  }

  /** `work(signal)` gives the content. Until then the old content is dimmed, unless `isQuiet`. */
  async load(work, { isQuiet = false, retry = () => this.load(work) } = {}) {
    const signal = this.#next();
    this.#loadedAt = Date.now();
    if (!this.element.firstChild) fill(this.element, loading());
    this.element.ariaBusy = String(!isQuiet);
    let content;
    try {
      content = await work(signal);
    } catch (error) {
      if (!signal.aborted) content = failure(error, retry);
    }
    if (!signal.aborted) this.#put(content);
  }

  /** Loads quietly. It holds off for a while if someone is pointing at a chart, or has the focus. */
  async refresh(work) {
    const isInUse = this.element.querySelector(".chart:hover, :focus-visible");
    if (isInUse && Date.now() - this.#loadedAt < MAX_HOLD_MS) return;
    await this.load(work, { isQuiet: true });
  }

  show(...content) {
    this.#next();
    this.#put(content);
  }

  #put(content) {
    this.element.ariaBusy = "false";
    // Putting an element back would lose its focus and its scroll position.
    if (content !== this.element.firstChild) refill(this.element, content);
  }
}
