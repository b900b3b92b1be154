import { h } from "../lib/dom.js";
import { button, rowAction } from "../ui/controls.js";
import { field, input } from "../ui/forms.js";
import { listing, timeColumn } from "../ui/listing.js";
import { confirmation, formDialog } from "../ui/overlays.js";
import { empty } from "../ui/states.js";
import { badges, editRoles, rolePicker } from "./holding.js";
import { showSecret } from "./secret.js";

const PATH = "/api/prism/v1/apikeys";

export async function keys(view) {
  const { api, router, preferences, signal } = view;
  const [rows, roles] = await Promise.all([api.get(PATH, signal), api.get("/roles", signal)]);
  const actions = (key) => {
    const holder = { id: `key:${key.keyName}`, label: key.keyName, held: key.roles };
    return h(
      "div.row.actions",
      rowAction("Roles", key.keyName, () => editRoles(view, roles, holder)),
      rowAction("Delete", key.keyName, () => remove(view, key)),
    );
  };
  const columns = [
    { title: "Name", render: (key) => h("span.name", key.keyName), sortBy: (key) => key.keyName },
    { title: "Key", render: (key) => h("code", key.apiKey) },
    { title: "Roles", render: (key) => h("div.row", badges(key.roles, "accent")) },
    timeColumn("Created", "createdAt", preferences.zone),
    { title: "By", render: (key) => key.createdBy, sortBy: (key) => key.createdBy },
    { title: "", render: actions },
  ];
  const textOf = (key) => [key.keyName, key.apiKey, key.roles, key.createdBy].join(" ");
  const tools = button("New key", () => create(view, roles), { icon: "plus", look: "primary" });
  const none = empty("No API keys yet", "Give each shipper or script a key of its own.", tools);
  return listing(router, { noun: "key", columns, rows, textOf, tools, none });
}

function create({ api, reload, signal }, roles) {
  const chosen = new Set();
  const name = input("name", { required: true, maxlength: 128 });
  const act = () =>
    api.json("POST", PATH, { body: { keyName: name.value.trim(), roles: [...chosen] } });
  const use = "Send it as the header X-API-Key, or set P_API_KEY for the skidway command.";
  const onDone = ({ keyName, apiKey }) => showSecret(`The key ${keyName}`, apiKey, use, reload);
  const fields = [field("Name", name, "What will use it"), rolePicker(roles, chosen)];
  formDialog("New API key", fields, "Create", act, { signal, onDone });
}

function remove({ api, reload, signal }, { keyId, keyName }) {
  const act = () => api.send("DELETE", `${PATH}/${keyId}`).then(reload);
  const consequence = "Whatever uses it is refused from now on.";
  confirmation(`Delete the key ${keyName}?`, consequence, "Delete", act, signal);
}
