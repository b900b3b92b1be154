import { between, formatMoment, HOUR, SECOND } from "../lib/time.js";
import { button } from "../ui/controls.js";
import { empty } from "../ui/states.js";

/** Why a search may have found nothing, and where to look next. */
export function noRows({ router, preferences }, { stream, range, filter, isLive }) {
  if (isLive) return empty("Waiting for rows", "Those that match appear here as they arrive.");
  if (Number.isNaN(stream.latest)) {
    return empty(`${stream.name} has no events yet`, "Send it some, or choose another stream.");
  }
  const when = formatMoment(stream.latest, preferences.zone);
  const newest = `The stream's newest event is from ${when}.`;
  const hint = "Words match whole: write *time* to find a part of one.";
  const link = (label, changes) => button(label, () => router.set(changes));
  return empty(
    filter ? "No rows match in this range" : "No rows in this range",
    filter ? `${hint} ${newest}` : newest,
    filter !== "" && link("Clear the search", { q: null, where: null, pattern: null }),
    link("Go to the newest events", between(stream.latest - HOUR, stream.latest + SECOND)),
    range.from !== "30d" && link("Look at the last 30 days", { from: "30d", to: null }),
  );
}
