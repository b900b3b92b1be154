// The nodes and their figures. A standalone server is polled for as long as the page is open.

import { itemPath } from "../lib/api.js";
import { every } from "../lib/tasks.js";
import { rangeOf } from "../lib/time.js";
import { confirmation } from "../ui/overlays.js";
import { Slot } from "../ui/states.js";
import { overview } from "./overview.js";
import { current, recorded, withRates } from "./samples.js";

const REFRESH_MS = 2000;
const CLUSTER_REFRESH_EVERY = 5; // A cluster is asked at each so many refreshes.
const MAX_POLLED = 900;

/** It gives a section's `draw`. `picker` and `subtitle` are elements of the page's header. */
export function nodes(app, picker, subtitle, signal) {
  const { api, router } = app;
  const body = new Slot("div.stack", signal);
  let about;
  let polled = [];
  let ticks = 0;
  const isStandalone = () => about?.mode === "Standalone";

  const forget = (node) => {
    const consequence =
      "Queries stop waiting for it, and leave out the rows that it has not committed. " +
      "If it starts again with its disk, those rows come back.";
    const act = async () => {
      await api.send("DELETE", itemPath("cluster", node.node_id));
      body.load(draw);
    };
    confirmation(`Forget ${node.domain_name}?`, consequence, "Forget it", act, signal);
  };

  const draw = async (loading) => {
    about ??= await api.get("/about", loading);
    picker.hidden = isStandalone() || router.params.has("tab");
    const source = isStandalone() ? "Its figures since this page was opened" : "From pmeta";
    subtitle.textContent = `${about.mode} · ${about.version} · ${about.store.path} · ${source}`;
    const [listed, samples] = await Promise.all([
      api.get("/cluster/info", loading),
      isStandalone() ? current(api, loading) : recorded(api, rangeOf(router.params), loading),
    ]);
    if (isStandalone()) polled = [...polled, ...samples].slice(-MAX_POLLED);
    const lines = withRates(isStandalone() ? polled : samples);
    return overview(app, { nodes: listed, lines, forget, isStandalone: isStandalone() });
  };

  every(REFRESH_MS, signal, async () => {
    const isDue =
      isStandalone() || (++ticks % CLUSTER_REFRESH_EVERY === 0 && body.element.isConnected);
    if (isDue) await body.refresh(draw);
  });
  return () => {
    body.load(draw);
    return body.element;
  };
}
