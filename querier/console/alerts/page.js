// The rules and the targets or, if the URL has its `id`, one rule. `view` is new or edit for a form.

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
    return sections(app, heading("Alerts"), TABS, signal);
  };
  return subpages(["id", "view", "sql"], choose, lifetime);
}
