// Once an answer was partial, this says so until the page loads everything afresh.

import { fill, h } from "../lib/dom.js";
import { icon } from "./icons.js";

export class Banner {
  element = h("div.banner", { role: "status", hidden: true });
  #silent = new Set();
  #session;

  constructor(session) {
    this.#session = session;
  }

  incomplete(ingestors) {
    for (const id of ingestors) this.#silent.add(id);
    const names = [...this.#silent].join(", ");
    fill(
      this.element,
      icon("warning"),
      h("strong", "Partial answer."),
      `No reply from ingestor ${names}, so its latest rows are missing.`,
      this.#session.may("manage_cluster") && h("a", { href: "#/cluster" }, "See the cluster"),
    ).hidden = false;
  }

  clear() {
    this.#silent.clear();
    this.element.hidden = true;
  }
}
