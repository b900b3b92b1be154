import { h } from "../lib/dom.js";
import { sections } from "../ui/sections.js";
import { keys } from "./keys.js";
import { roles } from "./roles.js";
import { users } from "./users.js";

export function open(app, signal) {
  const tabs = { users: ["Users", users], roles: ["Roles", roles], keys: ["API keys", keys] };
  const body = sections(app, tabs, signal);
  const element = h("div.scroll.page", h("div.row", h("h1", "Access")), body.element);
  return { element, update: body.reload };
}
