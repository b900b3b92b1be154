// The rules and the targets or, if the URL has its `id`, one rule. `view` is new or edit for a form.

import { h } from "../lib/dom.js";
import { sections } from "../ui/sections.js";
import { heading, subpages } from "../ui/subpages.js";
import { ruleEditor } from "./editor.js";
import { ruleList } from "./list.js";
import { rulePage } from "./rule.js";
import { targetList } from "./targets.js";

const TABS = { rules: ["Rules", ruleList], targets: ["Targets", targetList] };

export function open(app, lifetime) {
  const choose = (params, signal) => {
    const id = params.get("id");
    const isForm = params.get("view") === (id ? "edit" : "new");
    app.banner.clear();
    if (isForm && app.session.may("manage_alerts")) return ruleEditor(app, params, signal);
    if (id) return rulePage(app, id, signal);
    const body = sections(app, TABS, signal);
    const element = h("div.scroll.page", h("div.row", heading("Alerts")), body.element);
    return { element, update: body.reload };
  };
  return subpages(["id", "view", "sql"], choose, lifetime);
}
