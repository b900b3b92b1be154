// How to send logs. It is the only page of someone who may do nothing else.

import { fill, h } from "../lib/dom.js";
import { some } from "../lib/format.js";
import { guide } from "./guide.js";

// A link can name the stream, and it goes into commands.
const STREAM_NAME = /^[\w-]{1,200}$/;

export function open(app) {
  const { session } = app;
  const element = h("div.fill");
  const where = session.may("ingest", "*") ? "any stream" : some(session.streams("ingest"));
  const limit = session.may("query") ? "" : " To read logs, ask an administrator for a role.";
  const update = (params) => {
    const named = params.get("stream") ?? "";
    const stream = STREAM_NAME.test(named) && session.may("ingest", named) ? named : null;
    const about = `You may send to ${where}.${limit}`;
    fill(element, guide(app, { title: "Send logs", about, stream }));
  };
  return { element, update };
}
