// The roles that a user or a key holds: showing them, and choosing among thousands.

import { itemPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge } from "../ui/controls.js";
import { checkbox, filterBox } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";

const SHOWN_BADGES = 4;
const SHOWN_CHOICES = 50;
const FILTER_FROM = 8;

export function describeGrant({ privilege, resource }) {
  if (!resource) return privilege;
  return `${privilege} of ${resource.stream === "*" ? "every stream" : resource.stream}`;
}

export function badges(labels, tone) {
  const left = labels.length - SHOWN_BADGES;
  const more = left > 0 && h("small", { title: labels.join("\n") }, `and ${count(left)} more`);
  return [labels.slice(0, SHOWN_BADGES).map((label) => badge(label, tone)), more];
}

/** `roles` is the reply of /roles. `chosen` is a Set, which this keeps up to date. */
export function rolePicker(roles, chosen) {
  const all = Object.keys(roles).sort((a, b) => chosen.has(b) - chosen.has(a) || (a < b ? -1 : 1));
  const list = h("div.choices");
  const choice = (name) => {
    const onchange = ({ target }) => (target.checked ? chosen.add(name) : chosen.delete(name));
    const grants = roles[name].slice(0, SHOWN_BADGES).map(describeGrant).join(", ");
    const label = [h("span", name), h("small.name", grants)];
    return checkbox("role", label, { value: name, checked: chosen.has(name), onchange });
  };
  const show = (text) => {
    const found = all.filter((name) => name.toLowerCase().includes(text.trim().toLowerCase()));
    const left = found.length - SHOWN_CHOICES;
    const none = all.length
      ? "None match the filter."
      : "There are none yet. Make one under Roles.";
    fill(
      list,
      found.slice(0, SHOWN_CHOICES).map(choice),
      left > 0 && h("small", `Filter to find the other ${count(left)}.`),
      !found.length && h("small", none),
    );
  };
  show("");
  const box = filterBox("Filter roles", () => show(box.value));
  const parts = [h("span", "Roles"), all.length >= FILTER_FROM && box, list];
  return h("div.field", { role: "group", "aria-label": "Roles" }, parts);
}

/** It sends only what was changed, so that it undoes nothing that another admin did meanwhile. */
export function editRoles({ api, session, reload, signal }, roles, { id, label, held }) {
  const chosen = new Set(held);
  const save = async () => {
    const added = [...chosen].filter((name) => !held.includes(name));
    const removed = held.filter((name) => !chosen.has(name));
    if (added.length) await api.send("PATCH", itemPath("user", id, "role/add"), { body: added });
    if (removed.length)
      await api.send("PATCH", itemPath("user", id, "role/remove"), { body: removed });
    reload();
  };
  const warning = id === session.name && h("p.note", "This is you. You could lose this page.");
  formDialog(`Roles of ${label}`, [rolePicker(roles, chosen), warning], "Save", save, { signal });
}
