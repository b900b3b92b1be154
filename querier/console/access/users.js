import { itemPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { badge, button, rowAction } from "../ui/controls.js";
import { field, input } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { badges, editRoles, rolePicker } from "./holding.js";
import { showSecret } from "./secret.js";

const METHODS = { native: "Password", oauth: "Single sign-on" };

export async function users(view) {
  const { api, router, session, signal } = view;
  const [all, roles] = await Promise.all([api.get("/users", signal), api.get("/roles", signal)]);
  const rows = all
    .filter(({ method }) => method !== "apikey")
    .map((user, place) => ({
      ...user,
      label: user.id,
      isRoot: place === 0,
      held: Object.keys(user.roles),
      ofGroups: Object.keys(user.group_roles),
    }));
  const name = ({ id }) =>
    h("div.row", h("span.name", { title: id }, id), id === session.name && badge("You", "good"));
  const held = ({ held, ofGroups }) =>
    h(
      "div.row",
      badges(held, "accent"),
      ofGroups.length > 0 && [h("small", "from the provider:"), badges(ofGroups)],
      !held.length && !ofGroups.length && h("span.muted", "None"),
    );
  const actions = (user) => {
    if (user.isRoot) return h("div.row.actions.muted", "Set by P_USERNAME and P_PASSWORD");
    const action = (label, act) => rowAction(label, user.id, () => act(view, user));
    return h(
      "div.row.actions",
      user.method === "native" && action("New password", resetPassword),
      action("Email", editEmail),
      action("Roles", () => editRoles(view, roles, user)),
      action("Delete", remove),
    );
  };
  const method = (user) => METHODS[user.method];
  const email = (user) => user.email ?? "";
  const columns = [
    { title: "Name", render: name, sortBy: ({ id }) => id },
    { title: "Signs in with", render: method, sortBy: method },
    { title: "Email", render: (user) => h("span.name", email(user)), sortBy: email },
    { title: "Roles", render: held },
    { title: "", render: actions },
  ];
  const textOf = (user) => [user.id, method(user), email(user), user.held, user.ofGroups].join(" ");
  const tools = button("New user", () => create(view, roles), { icon: "plus", look: "primary" });
  return listing(router, { noun: "user", columns, rows, textOf, tools });
}

function create(view, roles) {
  const chosen = new Set();
  const name = input("name", { required: true, minlength: 3, maxlength: 64 });
  const fields = [field("Name", name, "Letters, digits and _ - . @"), rolePicker(roles, chosen)];
  const act = () => newPassword(view, name.value.trim(), "", [...chosen]);
  formDialog("New user", fields, "Create", act, revealing(view));
}

function resetPassword(view, { id }) {
  const consequence = h("p", "The old password stops working, and the user's sessions end.");
  const act = async () => {
    const made = await newPassword(view, id, "generate-new-password");
    // Else the form for signing in could cover the password before it has been copied.
    const body = { username: id, password: made.password };
    if (id === view.session.name) await view.api.send("POST", "/session", { body }).catch(() => {});
    return made;
  };
  const options = { ...revealing(view), look: "danger" };
  formDialog(`Give ${id} a new password?`, consequence, "Replace it", act, options);
}

async function newPassword({ api }, name, route, body) {
  const response = await api.send("POST", itemPath("user", name, route), { body });
  return { name, password: await response.text() };
}

function revealing({ reload, signal }) {
  const use = "It works for the console, and as Basic credentials for the API.";
  const onDone = ({ name, password }) => showSecret(`Password of ${name}`, password, use, reload);
  return { signal, onDone };
}

function editEmail({ api, reload, signal }, { id, email }) {
  const act = (body) => api.send("PATCH", itemPath("user", id), { body });
  const fields = field("Email", input("email", { type: "email", value: email }));
  formDialog(`Email of ${id}`, fields, "Save", act, { signal, onDone: reload });
}

function remove({ api, reload, signal }, { id, method }) {
  const consequence = [
    "Their sessions end. A new user of the same name gets nothing that this one owned.",
    method === "oauth" && " They can sign in again for as long as the provider lets them.",
  ];
  const act = () => api.send("DELETE", itemPath("user", id)).then(reload);
  confirmation(`Delete ${id}?`, consequence, "Delete", act, signal);
}
