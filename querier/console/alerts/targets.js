import { itemPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { badge, button, rowAction } from "../ui/controls.js";
import { listing } from "../ui/listing.js";
import { confirmation } from "../ui/overlays.js";
import { empty } from "../ui/states.js";
import { POLICY, policyCard, wayOut } from "./policy.js";
import { TYPES, targetDialog } from "./target-form.js";

export async function targetList(view) {
  const { api, router, session, reload, signal } = view;
  const mayManage = session.may("manage_alerts");
  const [listed, policy] = await Promise.all([
    api.get("/targets", signal),
    session.may("manage_target_policy") && api.get(POLICY, signal),
  ]);
  const trouble = (label, message) => [
    badge(label, "bad"),
    wayOut(view, message, { onSaved: reload, signal }),
  ];
  const rows = listed.map(({ target, error }) => {
    const state = error ? trouble("Ruled out", error) : badge("In service");
    return { target, status: h("div.row.text", { role: "status" }, state) };
  });

  const actions = ({ target, status }) => {
    const path = itemPath("targets", target.id);
    const test = async () => {
      fill(status, h("span.spinner"), "Sending…");
      const { delivered, error } = await api
        .json("POST", `${path}/test`)
        .catch(({ message }) => ({ error: message }));
      fill(status, delivered ? badge("Test delivered", "good") : trouble("Test failed", error));
    };
    const remove = () => {
      const act = () => api.send("DELETE", path).then(reload);
      const consequence = "Its secrets go with it. One that a rule uses cannot be deleted.";
      confirmation(`Delete ${target.name}?`, consequence, "Delete it", act, signal);
    };
    return h(
      "div.row.actions",
      rowAction("Send a test", target.name, test),
      rowAction("Edit", target.name, () => targetDialog(view, target, reload, signal)),
      rowAction("Delete", target.name, remove),
    );
  };
  const columns = [
    {
      title: "Name",
      render: ({ target }) => h("span.name", target.name),
      sortBy: ({ target }) => target.name,
    },
    { title: "Type", render: ({ target }) => TYPES[target.type] },
    { title: "URL", render: ({ target }) => h("span.mono.name", target.endpoint) },
    { title: "State", render: ({ status }) => status },
    mayManage && { title: "", render: actions },
  ].filter(Boolean);
  const create = () => targetDialog(view, null, reload, signal);
  const tools = mayManage && button("New target", create, { icon: "plus", look: "primary" });
  const advice = "A target is a Slack channel, a webhook or an Alertmanager that rules tell.";
  const none = !rows.length && empty("No targets yet", advice, tools);
  const textOf = ({ target }) => `${target.name} ${TYPES[target.type]} ${target.endpoint}`;
  return [
    listing(router, { noun: "target", columns, rows, textOf, tools, none }),
    policy && policyCard(view, policy, reload, signal),
  ];
}
