// What an empty server shows: how to send it something. It moves on when the first event arrives.

import { streamPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { every } from "../lib/tasks.js";
import { codeBlock, tabs } from "../ui/controls.js";

const POLL_MS = 1000;

function ways(url) {
  const { hostname, port, protocol } = new URL(url);
  return {
    curl: [
      "Any JSON will do. The stream and its columns are made as events arrive. The password is admin, unless P_PASSWORD is set.",
      `curl -u admin ${url}/api/v1/ingest -H 'X-P-Stream: app' \\\n  -d '{"level": "info", "message": "hello from curl"}'`,
    ],
    "A file": [
      "Send a file of JSON lines. For lines of text, add -H 'Content-Type: text/plain'.",
      `curl -u admin ${url}/api/v1/ingest -H 'X-P-Stream: app' \\\n  --data-binary @app.jsonl`,
    ],
    OpenTelemetry: [
      "Point an SDK at this server, with your password in place of PASSWORD.",
      [
        `export OTEL_EXPORTER_OTLP_ENDPOINT=${url}`,
        "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
        'export OTEL_EXPORTER_OTLP_HEADERS="Authorization=Basic%20$(printf admin:PASSWORD | base64)"',
      ].join("\n"),
    ],
    "Fluent Bit": [
      "Anything that writes to Elasticsearch or Loki can write here. Put your password in place of PASSWORD.",
      [
        "fluent-bit -i tail -p 'path=/var/log/*.log' -o es -p index=app -p buffer_size=false",
        `  -p host=${hostname} -p port=${port || (protocol === "https:" ? 443 : 80)} -p tls=${protocol === "https:" ? "on" : "off"}`,
        "  -p http_user=admin -p http_passwd=PASSWORD -p retry_limit=no_limits",
      ].join(" \\\n"),
    ],
    "Demo data": [
      "Three hours of a shop's logs and traces, with an incident to find.",
      `skidway demo --url ${url}`,
    ],
  };
}

export function firstRun(api, onArrival, signal) {
  const all = ways(api.root);
  const way = h("div.way");
  const show = (name) => {
    choices.choose(name);
    fill(way, h("p.muted", all[name][0]), codeBlock(all[name][1]));
  };
  const choices = tabs(Object.fromEntries(Object.keys(all).map((name) => [name, name])), show);
  show("curl");

  const waiting = "Waiting for the first event. This page moves on when it arrives.";
  const status = h("span", waiting);
  every(POLL_MS, signal, async () => {
    try {
      const found = (await api.streams(signal)).find((one) => one.hasEvents && !one.isInternal);
      const info = found && (await api.get(streamPath(found.name, "info"), signal));
      if (info?.latestEventAt) onArrival(found.name);
      fill(status, waiting);
    } catch (error) {
      fill(status, `Still trying: ${error.message}.`);
    }
  });
  return h(
    "div.scroll",
    h(
      "div.first-run",
      h("h1", "Send your first logs"),
      h("p.muted", "Skidway is running, and has no events yet."),
      h("section.card", choices, way),
      h("p.row", { role: "status" }, h("span.spinner"), status),
      h("p.muted", "In a cluster, send events to an ingestor, or to the proxy in front of them."),
    ),
  );
}
