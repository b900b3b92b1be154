// What someone sees who has no events to read. It moves on when the first one arrives.

import { isInternal, streamPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { some } from "../lib/format.js";
import { every } from "../lib/tasks.js";
import { guide } from "../send/guide.js";
import { empty } from "../ui/states.js";

const POLL_MS = 1000;

export function firstRun(app, onArrival, signal) {
  const { api, session } = app;
  const waiting = "Waiting for the first event. This page moves on when it arrives.";
  const words = h("span", waiting);
  every(POLL_MS, signal, async () => {
    try {
      const found = (await api.streams(signal)).find((one) => one.hasEvents && !one.isInternal);
      const info = found && (await api.get(streamPath(found.name, "info"), signal));
      if (info?.latestEventAt) onArrival(found.name);
      fill(words, waiting);
    } catch (error) {
      fill(words, `Still trying: ${error.message}.`);
    }
  });
  const status = h("p.row", { role: "status" }, h("span.spinner"), words);
  const readable = session.streams("query").filter((name) => !isInternal(name));
  const about = session.may("query", "*")
    ? "Skidway is running, and has no events yet."
    : `There are no events yet in what you may read: ${some(readable) || "only pmeta"}.`;
  if (!session.may("ingest")) return empty("Nothing to read yet", about, status);
  const stream = readable.find((name) => name !== "*" && session.may("ingest", name));
  return guide(app, { title: "Send your first logs", about, stream, status });
}
