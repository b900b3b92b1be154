// Wires the console together. A page is a module whose `open(app, signal)` returns its `element`
// and an `update(params)`, which is called at once and whenever the URL changes. `signal` is
// aborted when the page closes. Only those who have the permission that it `requires` see it.

import { Api } from "./lib/api.js";
import { Preferences } from "./lib/preferences.js";
import { Router } from "./lib/router.js";
import { Gate } from "./login/gate.js";
import { Banner } from "./ui/banner.js";
import { Shell } from "./ui/shell.js";
import { empty, failure } from "./ui/states.js";

const PAGES = [
  { name: "explore", title: "Explore", requires: "query", load: () => import("./explore/page.js") },
  { name: "sql", title: "SQL", requires: "query", load: () => import("./sql/page.js") },
  {
    name: "dashboards",
    title: "Dashboards",
    requires: "use_saved",
    load: () => import("./dashboards/page.js"),
  },
  {
    name: "alerts",
    title: "Alerts",
    requires: "read_alerts",
    load: () => import("./alerts/page.js"),
  },
  {
    name: "streams",
    title: "Streams",
    requires: "list_streams",
    load: () => import("./streams/page.js"),
  },
  {
    name: "cluster",
    title: "Cluster",
    requires: "manage_cluster",
    load: () => import("./cluster/page.js"),
  },
  {
    name: "access",
    title: "Access",
    requires: "manage_access",
    load: () => import("./access/page.js"),
  },
  { name: "send", title: "Send logs", requires: "ingest", load: () => import("./send/page.js") },
];

async function start() {
  const root = location.origin + location.pathname;
  const preferences = new Preferences(localStorage);
  document.documentElement.dataset.theme = preferences.get("theme", "");
  const gate = new Gate(root, sessionStorage);
  const session = await gate.enter();
  const banner = new Banner(session);
  const api = new Api(root, {
    onIncomplete: (silent) => banner.incomplete(silent),
    onSignedOut: () => gate.renew(),
  });
  const router = new Router(
    () => (PAGES.find(({ requires }) => session.may(requires)) ?? PAGES[0]).name,
  );
  const app = { api, banner, preferences: preferences.of(session.id), router, session };
  new Shell(app, PAGES, () => gate.leave()).start(document.body);
}

if (JSON.rawJSON) {
  start().catch((error) => document.body.append(failure(error, () => location.reload())));
} else {
  const advice = "It would round long numbers. Use a current Chrome, Edge, Firefox or Safari.";
  document.body.append(empty("This browser is too old for the console", advice));
}
