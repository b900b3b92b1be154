// Wires the console together. A page is a module whose `open(app, signal)` returns its `element`
// and an `update(params)`, which is called at once and whenever the URL changes. `signal` is
// aborted when the page closes.

import { Api } from "./lib/api.js";
import { Preferences } from "./lib/preferences.js";
import { Router } from "./lib/router.js";
import { Banner } from "./ui/banner.js";
import { Shell } from "./ui/shell.js";
import { empty } from "./ui/states.js";

const PAGES = [
  { name: "explore", title: "Explore", load: () => import("./explore/page.js") },
  { name: "sql", title: "SQL", load: () => import("./sql/page.js") },
  { name: "cluster", title: "Cluster", load: () => import("./cluster/page.js") },
];

if (JSON.rawJSON) {
  const banner = new Banner();
  const app = {
    banner,
    api: new Api(location.origin + location.pathname, (silent) => banner.incomplete(silent)),
    router: new Router(PAGES[0].name),
    preferences: new Preferences(localStorage),
  };
  new Shell(app, PAGES).start(document.body);
} else {
  const advice = "It would round long numbers. Use a current Chrome, Edge, Firefox or Safari.";
  document.body.append(empty("This browser is too old for the console", advice));
}
