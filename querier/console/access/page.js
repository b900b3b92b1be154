import { sections } from "../ui/sections.js";
import { heading } from "../ui/subpages.js";
import { keys } from "./keys.js";
import { roles } from "./roles.js";
import { users } from "./users.js";

export function open(app, signal) {
  const tabs = { users: ["Users", users], roles: ["Roles", roles], keys: ["API keys", keys] };
  return sections(app, heading("Access"), tabs, signal);
}
