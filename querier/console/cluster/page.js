import { h } from "../lib/dom.js";
import { rangeOf } from "../lib/time.js";
import { RangePicker } from "../ui/range-picker.js";
import { sections } from "../ui/sections.js";
import { heading } from "../ui/subpages.js";
import { nodes } from "./nodes.js";
import { runningQueries } from "./queries.js";

export function open(app, signal) {
  const picker = new RangePicker(app, signal);
  const subtitle = h("span.muted");
  const tabs = {
    nodes: ["Nodes", nodes(app, picker.element, subtitle, signal)],
    queries: ["Running queries", runningQueries],
  };
  const header = [heading("Cluster"), subtitle, h("span.push"), picker.element];
  const page = sections(app, header, tabs, signal);
  const update = (params) => {
    picker.show(rangeOf(params));
    if (params.has("tab")) picker.element.hidden = true;
    page.update();
  };
  picker.element.hidden = true;
  return { element: page.element, update };
}
