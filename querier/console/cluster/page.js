import { h } from "../lib/dom.js";
import { every } from "../lib/tasks.js";
import { rangeOf } from "../lib/time.js";
import { confirmation } from "../ui/overlays.js";
import { RangePicker } from "../ui/range-picker.js";
import { Slot } from "../ui/states.js";
import { overview } from "./overview.js";
import { current, recorded, withRates } from "./samples.js";

const REFRESH_MS = 2000;
const CLUSTER_REFRESH_EVERY = 5; // A cluster is asked at each so many refreshes.
const MAX_POLLED = 900;

export function open(app, signal) {
  const { api, router } = app;
  const picker = new RangePicker(app, signal);
  const subtitle = h("span.muted");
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
      await api.send("DELETE", `/cluster/${encodeURIComponent(node.node_id)}`);
      body.load(draw);
    };
    confirmation(`Forget ${node.domain_name}?`, consequence, "Forget it", act, signal);
  };

  const draw = async (loading) => {
    about ??= await api.get("/about", loading);
    picker.element.hidden = isStandalone();
    const source = isStandalone() ? "Its figures since this page was opened" : "From pmeta";
    subtitle.textContent = `${about.mode} · ${about.version} · ${about.store.path} · ${source}`;
    const [nodes, samples] = await Promise.all([
      api.get("/cluster/info", loading),
      isStandalone() ? current(api, loading) : recorded(api, rangeOf(router.params), loading),
    ]);
    if (isStandalone()) polled = [...polled, ...samples].slice(-MAX_POLLED);
    const lines = withRates(isStandalone() ? polled : samples);
    return overview(app, { nodes, lines, forget, isStandalone: isStandalone() });
  };

  every(REFRESH_MS, signal, async () => {
    const isDue = isStandalone() || ++ticks % CLUSTER_REFRESH_EVERY === 0;
    if (isDue) await body.refresh(draw);
  });
  picker.element.hidden = true;
  const header = h("div.row", h("h1", "Cluster"), subtitle, h("span.push"), picker.element);
  const update = (params) => {
    picker.show(rangeOf(params));
    body.load(draw);
  };
  return { element: h("div.scroll.page", header, body.element), update };
}
