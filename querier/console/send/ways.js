// Commands that send logs. Each must work as it is pasted into a POSIX shell, so a secret comes from
// the environment, and every name is quoted.

function quoted(word) {
  return /^[\w@:/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function continued(...lines) {
  return lines.join(" \\\n  ");
}

/** How each program is told who is sending. A user of single sign-on has no password. */
function credentials({ name, method }) {
  if (method !== "native") {
    return {
      advice: "The commands read an API key from P_API_KEY. An administrator can make one.",
      curl: '-H "X-API-Key: $P_API_KEY"',
      otel: "X-API-Key=$P_API_KEY",
      fluentBit: '-p "header=X-API-Key $P_API_KEY"',
      skidway: "skidway",
    };
  }
  const isUsual = name === "admin";
  const [user, password] = [quoted(name), isUsual ? `"\${P_PASSWORD:-admin}"` : '"$P_PASSWORD"'];
  return {
    advice: `The commands read your password from P_PASSWORD${isUsual ? ", or else try admin" : ""}.`,
    curl: `-u ${user}:${password}`,
    otel: `Authorization=Basic%20$(printf %s ${user}:${password} | base64 | tr -d '\\n')`,
    fluentBit: `-p http_user=${user} -p http_passwd=${password}`,
    skidway: isUsual ? "skidway" : `P_USERNAME=${user} skidway`,
  };
}

/** `all` maps the name of each way to a sentence and a command. The stream may be `named`. */
export function ways(root, session, named) {
  const allowed = (usual) => !named && session.may("ingest", usual) && usual;
  const stream = named || allowed("app") || session.streams("ingest")[0];
  // `ship` gives a new stream a time column, and events without it are refused from then on.
  const ofFiles = allowed("files") || stream;
  const time = ofFiles === stream ? `"timestamp": "${new Date().toISOString()}", ` : "";
  const { advice, ...as } = credentials(session);
  const { hostname, port, protocol, pathname } = new URL(`${root}/api/v1/ingest`);
  const [url, isTls] = [quoted(root), protocol === "https:"];
  const curl = (data) =>
    continued(
      `curl ${as.curl} ${url}/api/v1/ingest`,
      `-H ${quoted(`X-P-Stream: ${stream}`)} ${data}`,
    );
  const otelStream = session.may("ingest", "otel_logs") ? "" : `,X-P-Stream="${quoted(stream)}"`;
  const all = {
    curl: [
      "Any JSON will do. The stream and its columns are made as events arrive.",
      curl(`-d '{${time}"level": "info", "message": "hello from curl"}'`),
    ],
    "A file": [
      "Send a file of JSON lines, here app.jsonl. For lines of text, add -H 'Content-Type: text/plain'.",
      curl("--data-binary @app.jsonl"),
    ],
    "skidway ship": [
      "Send log files of any size. It works out their format.",
      `${as.skidway} ship --url ${url} --stream ${quoted(ofFiles)} /var/log/*.log`,
    ],
    OpenTelemetry: [
      "Point an SDK at this server.",
      [
        `export OTEL_EXPORTER_OTLP_ENDPOINT=${url}`,
        "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
        `export OTEL_EXPORTER_OTLP_HEADERS="${as.otel}${otelStream}"`,
      ].join("\n"),
    ],
    "Fluent Bit": [
      "Anything that writes to HTTP, Elasticsearch or Loki can write here.",
      continued(
        "fluent-bit -i tail -p 'path=/var/log/*.log' -o http -p format=json",
        `-p host=${quoted(hostname)} -p port=${port || (isTls ? 443 : 80)} -p tls=${isTls ? "on" : "off"} -p uri=${quoted(pathname)}`,
        `-p ${quoted(`header=X-P-Stream ${stream}`)} -p retry_limit=no_limits`,
        as.fluentBit,
      ),
    ],
  };
  if (session.may("create_stream")) {
    const about = "Three hours of a shop's logs and traces, with an incident to find.";
    all["skidway demo"] = [about, `${as.skidway} demo --url ${url}`];
  }
  return { advice, all };
}
