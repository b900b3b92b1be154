// A page of tabs, with the content of the chosen one. The URL names it as `tab`.

import { h } from "../lib/dom.js";
import { tabs } from "./controls.js";
import { Slot } from "./states.js";
import { frame } from "./subpages.js";

/**
 * `all` maps each name to [title, draw]. `draw(view)` gives the content, where `view` is `app` with
 * a `reload()` and a `signal`, which is aborted when that content goes. `kept` stays in the URL.
 */
export function sections(app, header, all, signal, kept = {}) {
  const { router, banner } = app;
  const names = Object.keys(all);
  const slot = new Slot("div.stack", signal);
  const bar = tabs(Object.fromEntries(names.map((name) => [name, all[name][0]])), (name) =>
    router.go(router.page, { ...kept, tab: name === names[0] ? null : name }),
  );
  const reload = () => {
    if (signal.aborted) return;
    const name = names.find((one) => one === router.params.get("tab")) ?? names[0];
    bar.choose(name);
    banner.clear();
    slot.load((loading) => all[name][1]({ ...app, reload, signal: loading }));
  };
  bar.hidden = names.length < 2;
  return { element: frame(header, h("div.sections.stack", bar, slot.element)), update: reload };
}
