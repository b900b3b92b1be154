// Opens a stream if the URL names none, or shows how to send the first event.

import { h } from "../lib/dom.js";
import { Slot } from "../ui/states.js";
import { Workbench } from "./workbench.js";

export function open(app, signal) {
  const { api, router, preferences } = app;
  const slot = new Slot("div.fill", signal);
  const workbench = new Workbench(app, signal);

  const openUsual = async (loading) => {
    const streams = await api.streams(loading);
    const own = streams.filter(({ isInternal, hasEvents }) => !isInternal && hasEvents);
    const isLast = ({ name }) => name === preferences.get("stream");
    const usual = own.find(isLast) ?? own.find(({ kind }) => kind === "logs") ?? own[0];
    const choose = (stream) => router.set({ stream }, { replace: true });
    if (usual) return choose(usual.name);
    const { firstRun } = await import("./first-run.js");
    return firstRun(app, choose, loading);
  };

  const update = (params) => {
    if (!params.get("stream")) {
      workbench.rest();
      return slot.load(openUsual);
    }
    preferences.set("stream", params.get("stream"));
    if (!workbench.element.isConnected) slot.show(workbench.element);
    workbench.update(params);
  };
  return { element: h("div.fill", slot.element), update };
}
