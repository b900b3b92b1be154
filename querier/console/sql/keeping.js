// The ways to keep what is in the editor.

import { addToDashboard } from "../dashboards/adding.js";
import { button } from "../ui/controls.js";

/** `written()` gives the `sql`, `display` and `range`. `save` is null for one who may not. */
export function keepingButtons(app, written, save, onEmpty, signal) {
  const keeping = (label, icon, keep) =>
    button(label, () => (written().sql.trim() ? keep(written()) : onEmpty()), {
      icon,
      look: "quiet",
    });
  const toAlert = ({ sql }) => app.router.go("alerts", { view: "new", sql });
  const toTile = ({ sql, display, range }) =>
    addToDashboard(app, { range, describe: () => ({ sql, display }) }, signal);
  return [
    save && keeping("Save", "save", save),
    app.session.may("manage_alerts") && keeping("Alert", "bell", toAlert),
    save && keeping("Add to dashboard", "tiles", toTile),
  ];
}
