// Where targets may be, and the way there from a refusal.

import { h } from "../lib/dom.js";
import { button, card } from "../ui/controls.js";
import { checkbox, field, textLines, typedList } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";

export const POLICY = "/alert-target-policy";

const LISTS = {
  allowedCidrs: ["Allowed networks", "10.2.0.0/16"],
  allowedDomains: ["Allowed domains", "corp.example"],
  deniedCidrs: ["Denied networks", ""],
  deniedDomains: ["Denied domains", ""],
};
const API_ADVICE = /; an admin can allow it with PUT \S+/;
// Only these are ever proposed. The addresses of a cloud's metadata have to be typed.
const OF_A_LOCAL_NETWORK = /^(10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+){2,3}$/;

export function isRefusal(message) {
  return API_ADVICE.test(message) || message.includes("the policy's denied");
}

/** An error about a target. If the policy is its cause, it leads there. */
export function wayOut(app, message, { onSaved, signal }) {
  if (!isRefusal(message)) return message;
  const cause = `${message.replace(API_ADVICE, "")}. `;
  if (!app.session.may("manage_target_policy"))
    return `${cause}Ask an administrator to allow it in the outbound policy, under Alerts, Targets.`;
  const host = /(\S+) has a private address/.exec(message)?.[1];
  const open = async () => {
    const policy = await app.api.get(POLICY).catch((error) => element.after(` ${error.message}`));
    if (policy && !signal.aborted) policyDialog(app, policy, { host, onSaved, signal });
  };
  const element = button("Open the outbound policy", open);
  return [h("span", cause), element];
}

export function policyCard(app, policy, onSaved, signal) {
  const allowed = [...policy.allowedCidrs, ...policy.allowedDomains].join(", ");
  const denied = [...policy.deniedCidrs, ...policy.deniedDomains].join(", ");
  const reach = allowed ? `, and at these private ones: ${allowed}` : " and at any private one";
  const sentences = [
    `Targets may be at public addresses${policy.allowPrivate ? reach : " only"}.`,
    denied && `Never at ${denied}.`,
    policy.allowInvalidTls && "They may skip the TLS check.",
  ];
  const edit = button("Edit policy", () => policyDialog(app, policy, { onSaved, signal }));
  const summary = h("p.text", sentences.filter(Boolean).join(" "));
  return card("Outbound policy", h("div.row", summary, h("span.push"), edit));
}

/** With the `host` that was refused, the form proposes to allow that one. */
function policyDialog({ api }, saved, { host, onSaved, signal }) {
  const proposal = host && allowing(saved, host);
  const policy = proposal || saved;
  const list = (name) => {
    const [label, placeholder] = LISTS[name];
    return field(label, textLines(name, { value: policy[name].join("\n"), placeholder }));
  };
  const fields = [
    proposal && h("p.note.text", `This is filled in to allow ${host}. It holds once you save it.`),
    checkbox("allowPrivate", "Targets may be at private addresses", {
      checked: policy.allowPrivate,
    }),
    h("div.row", list("allowedCidrs"), list("allowedDomains")),
    h("small", "One to a line. If both are empty, the tick above allows every private address."),
    h("div.row", list("deniedCidrs"), list("deniedDomains")),
    checkbox("allowInvalidTls", "Targets may skip the TLS check", {
      checked: policy.allowInvalidTls,
    }),
  ];
  const save = async (values) => {
    const body = {
      allowPrivate: "allowPrivate" in values,
      allowInvalidTls: "allowInvalidTls" in values,
      ...Object.fromEntries(Object.keys(LISTS).map((name) => [name, typedList(values[name])])),
    };
    await api.send("PUT", POLICY, { body });
    onSaved?.();
  };
  formDialog("Outbound policy", fields, "Save policy", save, { signal });
}

function allowing(policy, host) {
  const isOpen =
    policy.allowPrivate && !policy.allowedCidrs.length && !policy.allowedDomains.length;
  const isAddress = /^[\d.]+$|:/.test(host);
  if (isOpen || (isAddress && !OF_A_LOCAL_NETWORK.test(host))) return null;
  const [list, entry] = isAddress ? ["allowedCidrs", `${host}/32`] : ["allowedDomains", host];
  return { ...policy, allowPrivate: true, [list]: [...new Set([...policy[list], entry])] };
}
