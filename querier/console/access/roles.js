import { itemPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { badge, button, rowAction } from "../ui/controls.js";
import { field, input, suggestions } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { empty } from "../ui/states.js";
import { grantsEditor } from "./grants.js";
import { badges, describeGrant } from "./holding.js";

export async function roles(view) {
  const { api, router, signal } = view;
  const [all, usual, users, streams] = await Promise.all([
    ...["/roles", "/role/default", "/users"].map((path) => api.get(path, signal)),
    api.streams(signal),
  ]);
  const holders = Map.groupBy(
    users.flatMap((user) => Object.keys({ ...user.roles, ...user.group_roles })),
    (name) => name,
  );
  const rows = Object.entries(all).map(([name, grants]) => ({
    name,
    grants,
    described: grants.map(describeGrant),
    holders: holders.get(name)?.length ?? 0,
  }));
  const actions = (role) =>
    h(
      "div.row.actions",
      rowAction("Edit", role.name, () => edit(view, streams, role)),
      rowAction("Delete", role.name, () => remove(view, role)),
    );
  const columns = [
    {
      title: "Name",
      render: ({ name }) => h("div.row", name, name === usual && badge("Default", "good")),
      sortBy: ({ name }) => name,
    },
    { title: "Grants", render: ({ described }) => h("div.row", badges(described)) },
    {
      title: "Users and keys",
      isNumber: true,
      render: (role) => count(role.holders),
      sortBy: (role) => role.holders,
    },
    { title: "", render: actions },
  ];
  const create = button("New role", () => edit(view, streams), { icon: "plus", look: "primary" });
  const tools = [button("Default role", () => chooseDefault(view, all, usual)), create];
  const none = empty("No roles yet", "A role says what its users and keys may do.", create);
  const textOf = ({ name, described }) => `${name} ${described.join(" ")}`;
  return listing(router, { noun: "role", columns, rows, textOf, tools, none });
}

function edit({ api, reload, signal }, streams, role) {
  const grants = grantsEditor(role?.grants ?? [{ privilege: "reader" }], streams);
  const name = input("name", { required: true, minlength: 3, maxlength: 64 });
  const hint = "With single sign-on, the members of a group of this name hold it";
  const save = async () => {
    const chosen = role?.name ?? name.value.trim();
    if (chosen === "default") throw new Error("The name default is reserved.");
    // The API would replace it.
    if (!role && Object.hasOwn(await api.get("/roles"), chosen)) {
      throw new Error(`There is a role ${chosen} already.`);
    }
    await api.send("PUT", itemPath("role", chosen), { body: grants.read() });
  };
  const fields = [!role && field("Name", name, hint), grants.element];
  const [title, action] = role ? [`The role ${role.name}`, "Save"] : ["New role", "Create"];
  formDialog(title, fields, action, save, { signal, onDone: reload });
}

function chooseDefault({ api, reload, signal }, all, usual) {
  const fields = [
    h("p", "Users of single sign-on hold this role if none of their groups has a role's name."),
    field("Role", input("role", { value: usual, placeholder: "None", list: "roles" })),
    suggestions("roles", Object.keys(all)),
  ];
  const save = ({ role }) => {
    const name = role.trim() || null;
    if (name && !Object.hasOwn(all, name)) throw new Error(`There is no role ${name}.`);
    return api.send("PUT", "/role/default", { body: name });
  };
  formDialog("Default role", fields, "Save", save, { signal, onDone: reload });
}

function remove({ api, reload, signal }, { name }) {
  const act = () => api.send("DELETE", itemPath("role", name)).then(reload);
  const consequence = "Users who hold it through a group of the provider's lose it.";
  confirmation(`Delete the role ${name}?`, consequence, "Delete", act, signal);
}
