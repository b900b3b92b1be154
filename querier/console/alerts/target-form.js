// The server shows a mask for each secret, and keeps the secret if it gets the mask back.

import { itemPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { select } from "../ui/controls.js";
import { checkbox, field, input, textLines } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";
import { isRefusal, wayOut } from "./policy.js";

export const TYPES = { slack: "Slack", webhook: "Webhook", alertManager: "Alertmanager" };

const FORMATS = { text: "Plain text", json: "JSON" };
const EXAMPLES = {
  slack: "https://hooks.slack.com/services/…",
  webhook: "https://example.com/hook",
  alertManager: "http://alertmanager.example:9093",
};

/** For a new target if `old` is null. */
export function targetDialog(app, old, onSaved, signal) {
  const { headers = {}, ...target } = old ?? { type: "slack", format: "text" };
  const text = (name, more) => input(name, { value: target[name] ?? "", ...more });
  const endpoint = text("endpoint", { required: true });
  const format = field("Body", select(FORMATS, target.format, { name: "format" }));
  const follow = () => {
    endpoint.placeholder = EXAMPLES[type.value];
    format.hidden = type.value !== "webhook";
  };
  const type = select(TYPES, target.type, {
    name: "type",
    disabled: old !== null,
    onchange: follow,
  });
  follow();
  const value = Object.entries(headers)
    .map((header) => header.join(": "))
    .join("\n");
  const refusal = h("div");
  const fields = [
    h(
      "div.row",
      field("Name", text("name", { required: true, readonly: old !== null })),
      field("Type", type),
      format,
    ),
    field("URL", endpoint, old && "Stars keep a secret as it is. A new URL needs them all again"),
    field("Headers", textLines("headers", { value }), "Optional. One to a line, as Name: value"),
    h(
      "div.row",
      field("User name", text("username")),
      field("Password", text("password", { type: "password", autocomplete: "new-password" })),
    ),
    checkbox("skipTlsCheck", "Skip the TLS check", { checked: target.skipTlsCheck }),
    refusal,
  ];
  const save = async (values) => {
    const body = {
      name: values.name,
      type: type.value,
      endpoint: values.endpoint.trim(),
      format: format.hidden ? "text" : values.format,
      headers: typedHeaders(values.headers),
      username: values.username || null,
      password: values.username ? values.password : values.password || null,
      skipTlsCheck: "skipTlsCheck" in values,
    };
    const [method, path] = old ? ["PUT", itemPath("targets", old.id)] : ["POST", "/targets"];
    fill(refusal);
    try {
      onSaved(await app.api.json(method, path, { body }));
    } catch (error) {
      if (!isRefusal(error.message)) throw error;
      const again = () => element.querySelector("form").requestSubmit();
      const advice = wayOut(app, error.message, { onSaved: again, signal });
      fill(refusal, h("p.note", { role: "alert" }, advice));
      throw new Error("The target was not saved.");
    }
  };
  const element = formDialog(old ? "Edit target" : "New target", fields, "Save target", save, {
    signal,
  });
}

function typedHeaders(text) {
  const header = (line, place) => {
    const [, name, value] = /^([^:]+):(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Write header ${place + 1} as Name: value.`);
    return [name.trim(), value.trim()];
  };
  return Object.fromEntries(
    text
      .split(/\r?\n/)
      .filter((line) => line.trim())
      .map(header),
  );
}
