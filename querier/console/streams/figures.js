// Each stream's figures take requests of their own. So a list asks only about the streams in view,
// a few at a time, unless it is to be sorted by a figure.

import { streamPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { sleep } from "../lib/tasks.js";

const AT_A_TIME = 4; // A browser has six connections to a server.
const SETTLE_MS = 60; // Rows that only pass by as someone types are not asked about.

export class Figures {
  #api;
  #signal;
  #asked = new Map();
  #known = new Map();
  #lanes = Array(AT_A_TIME).fill(Promise.resolve());

  constructor(api, signal) {
    this.#api = api;
    this.#signal = signal;
  }

  /** The reply of a stream's route, if it has come. */
  known(stream, route) {
    return this.#known.get(streamPath(stream, route));
  }

  /** An element that will hold `render(reply)`. */
  cell(stream, route, render) {
    const known = this.known(stream, route);
    if (known) return render(known);
    const element = h("span", h("span.muted", "…"));
    const job = async () => {
      if (!element.isConnected) return;
      const error = await this.#ask(streamPath(stream, route));
      const unknown = error && h("span.muted", { title: error.message }, "unknown");
      fill(element, unknown ?? render(this.known(stream, route)));
    };
    this.#lanes.push(Promise.all([this.#lanes.shift(), sleep(SETTLE_MS)]).then(job));
    return element;
  }

  async askAll(streams, route) {
    const waiting = streams.values();
    const work = async () => {
      for (const stream of waiting) await this.#ask(streamPath(stream, route));
    };
    await Promise.all(Array.from({ length: AT_A_TIME }, work));
  }

  /** It resolves to the error, if there is one. */
  #ask(path) {
    const ask = async () => {
      try {
        this.#known.set(path, await this.#api.get(path, this.#signal));
      } catch (error) {
        return error;
      }
    };
    if (!this.#asked.has(path)) this.#asked.set(path, ask());
    return this.#asked.get(path);
  }
}

/** /stats writes a size like "1024 Bytes". */
export function sizeOf(text) {
  return Number.parseInt(text, 10);
}
