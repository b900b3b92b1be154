import { h } from "../lib/dom.js";
import { bytes, count } from "../lib/format.js";
import { formatMoment, parseTime } from "../lib/time.js";
import { badge, button } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { empty } from "../ui/states.js";
import { createStream } from "./creation.js";
import { Figures, sizeOf } from "./figures.js";
import { describeRetention } from "./limits.js";

export async function list(view) {
  const { api, router, session, preferences, signal } = view;
  const streams = await api.streams(signal);
  const names = streams.map(({ name }) => name);
  const figures = new Figures(api, signal);
  const figure = (title, route, numberIn, format) => ({
    title,
    isNumber: true,
    render: ({ name }) => figures.cell(name, route, (reply) => format(numberIn(reply))),
    prepare: () => figures.askAll(names, route),
    sortBy: ({ name }) => (figures.known(name, route) && numberIn(figures.known(name, route))) || 0,
  });
  const link = ({ name, isInternal }) =>
    h(
      "div.row",
      h("a.name", { href: router.href("streams", { stream: name }), title: name }, name),
      isInternal && badge("Internal"),
    );
  const moment = (instant) => formatMoment(instant, preferences.zone);
  const columns = [
    { title: "Name", render: link, sortBy: ({ name }) => name },
    { title: "Kind", render: ({ kind }) => kind, sortBy: ({ kind }) => kind },
    figure("Events", "stats", ({ ingestion }) => ingestion.count, count),
    figure("Received", "stats", ({ ingestion }) => sizeOf(ingestion.size), bytes),
    figure("Stored", "stats", ({ storage }) => sizeOf(storage.size), bytes),
    figure("Newest event", "info", ({ latestEventAt }) => parseTime(latestEventAt), moment),
    {
      title: "Retention",
      render: ({ name }) => figures.cell(name, "retention", describeRetention),
    },
  ];
  const send = session.may("ingest") && h("a.button", { href: "#/send" }, "Send logs");
  const tools =
    session.may("create_stream") &&
    button("New stream", () => createStream(view), { icon: "plus", look: "primary" });
  const advice = send
    ? "A stream is made when its first event arrives."
    : "None of those that you may read exists yet. An administrator can give you others.";
  const none = empty("No streams yet", advice, send, tools);
  const textOf = ({ name, kind }) => `${name} ${kind}`;
  return listing(router, { noun: "stream", columns, rows: streams, textOf, tools, none });
}
