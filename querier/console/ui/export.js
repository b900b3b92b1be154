// The server writes the file, and the browser saves it unread, so no digit can change on the way.

import { download, h } from "../lib/dom.js";
import { button, select } from "./controls.js";
import { field, form } from "./forms.js";
import { popover } from "./overlays.js";

const FORMATS = { csv: "CSV", ndjson: "JSON lines", parquet: "Parquet" };

/** `describe(values)` gives { sql, range, name }. `fields()` may add controls, for those values. */
export function exportMenu(api, describe, fields = () => []) {
  const trigger = button("Export", null, { icon: "download", look: "quiet" });
  return popover(trigger, (close, signal) => {
    const save = async (values) => {
      const { sql, range, name } = await describe(values);
      download(await api.file(sql, range, values.format, signal), `${name}.${values.format}`);
      close();
    };
    const format = field("Format", select(FORMATS, "csv", { name: "format", autofocus: true }));
    return form(
      [format, fields(), h("small", "Closing this cancels a download.")],
      "Download",
      save,
    );
  });
}
