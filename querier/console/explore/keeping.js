// The ways to keep an eye on a search. Their code is fetched when it is wanted.

import { clipped } from "../lib/values.js";
import { button } from "../ui/controls.js";

/** `current()` gives the search on show, and `chosen()` its columns. */
export function keepingButtons(app, current, chosen, signal) {
  const { router, session } = app;
  const keep = (act) => async () => {
    const search = current();
    await search.described.catch(() => {}); // The rows say what is wrong with it.
    if (!search.isValid) return;
    const terms = [router.params.get("q"), router.params.get("pattern")].filter(Boolean).join(" ");
    await act(search, terms ? `${clipped(terms, 100)} in ${search.name}` : search.name);
  };
  const toTile = keep(async (search, title) => {
    const { addSearch } = await import("../dashboards/from-search.js");
    if (!signal.aborted) addSearch(app, search, title, chosen(), signal);
  });
  const toAlert = keep(async (search, title) => {
    const { alertOnSearch } = await import("../alerts/from-search.js");
    if (!signal.aborted) alertOnSearch(app, search, title, signal);
  });
  return [
    session.may("manage_alerts") && button("Alert", toAlert, { icon: "bell", look: "quiet" }),
    session.may("use_saved") &&
      button("Add to dashboard", toTile, { icon: "tiles", look: "quiet" }),
  ];
}
