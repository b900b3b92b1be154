import { h } from "../lib/dom.js";
import { rangeOf } from "../lib/time.js";
import { RangePicker } from "../ui/range-picker.js";
import { sections } from "../ui/sections.js";
import { nodes } from "./nodes.js";
import { runningQueries } from "./queries.js";

export function open(app, signal) {
  const picker = new RangePicker(app, signal);
  const subtitle = h("span.muted");
  const tabs = {
    nodes: ["Nodes", nodes(app, picker.element, subtitle, signal)],
    queries: ["Running queries", runningQueries],
  };
  const body = sections(app, tabs, signal);
  const header = h("div.row", h("h1", "Cluster"), subtitle, h("span.push"), picker.element);
  const update = (params) => {
    picker.show(rangeOf(params));
    if (params.has("tab")) picker.element.hidden = true;
    body.reload();
  };
  picker.element.hidden = true;
  return { element: h("div.scroll.page", header, body.element), update };
}
