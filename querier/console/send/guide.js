import { fill, h } from "../lib/dom.js";
import { codeBlock, tabs } from "../ui/controls.js";
import { ways } from "./ways.js";

/** How to send logs to `stream` or, given none, to a stream that this person may write. */
export function guide({ api, session }, { title, about, stream, status }) {
  const { advice, all } = ways(api.root, session, stream);
  const way = h("div.way");
  const show = (name) => {
    choices.choose(name);
    fill(way, h("p.muted", all[name][0]), codeBlock(all[name][1]), h("p.muted", advice));
  };
  const choices = tabs(Object.fromEntries(Object.keys(all).map((name) => [name, name])), show);
  show("curl");
  return h(
    "div.scroll",
    h(
      "div.first-run",
      h("h1", title),
      h("p.muted.text", about),
      h("section.card", choices, way),
      status,
      h("p.muted", "In a cluster, send events to an ingestor, or to the proxy in front of them."),
    ),
  );
}
