// The records that a stream refused, and sending them again once the cause is fixed.

import { streamPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { formatMoment } from "../lib/time.js";
import { clipped } from "../lib/values.js";
import { badge, button } from "../ui/controls.js";
import { checkbox } from "../ui/forms.js";
import { formDialog } from "../ui/overlays.js";
import { recordDialog } from "../ui/properties.js";
import { empty, Slot } from "../ui/states.js";
import { table } from "../ui/table.js";

const PAGE_RECORDS = 50;
const SHOWN_CHARACTERS = 300;
const SHOWN_REASONS = 5;

export function refused(view) {
  const { api, router, session, stream, signal } = view;
  const [deleted, cursor] = [router.params.has("deleted"), router.params.get("cursor")];
  const mayReplay = session.may("replay_rejected", stream);
  const [slot, outcome] = [new Slot("div", signal), h("div.stack", { role: "status" })];

  const replay = async (ids) => {
    const total = { replayed: 0, refused: 0, reasons: [] };
    try {
      for (let body = { ids, deleted }; body; ) {
        const reply = await api.json("POST", streamPath(stream, "rejected/replay"), { body });
        total.replayed += reply.replayed;
        total.refused += reply.refused;
        total.reasons.push(...reply.reasons.map(({ reason }) => reason));
        fill(outcome, report(total));
        body = reply.cursor && { ...body, cursor: reply.cursor };
      }
    } finally {
      slot.load(draw);
    }
  };
  const ask = (title, ids) => {
    const what = "What the stream now takes is stored, and never twice. The rest stays here.";
    formDialog(title, h("p", what), "Replay", () => replay(ids), { signal });
  };
  const replayOne = mayReplay && (({ id }) => ask("Replay this record?", [id]));
  const replayAll = button("Replay all", () => ask(`Replay the refused records of ${stream}?`), {
    look: "primary push",
    hidden: true,
  });

  const draw = async (loading) => {
    const query = { limit: PAGE_RECORDS, deleted, ...(cursor && { cursor }) };
    const page = await api.json("GET", streamPath(stream, "rejected"), { query, signal: loading });
    replayAll.hidden = !mayReplay || !page.records.length;
    const turn = (label, to) => button(label, () => router.set({ cursor: to }), { look: "quiet" });
    return [
      page.records.length
        ? h("div.scroll", recordTable(view, page.records, replayOne))
        : empty(
            "No refused records",
            "One that this stream refuses is kept here, with the reason.",
          ),
      h("div.row", cursor && turn("Newest", null), page.cursor && turn("Older", page.cursor)),
    ];
  };
  slot.load(draw);

  const onchange = () => router.set({ deleted: deleted ? null : 1, cursor: null });
  const label = "Include those of deleted streams that had this name";
  const choice = checkbox("deleted", label, { checked: deleted, onchange });
  const bar = h("div.row", session.may("query", "prejected") && choice, replayAll);
  return [outcome, h("section.card.listing", bar, slot.element)];
}

function report({ replayed, refused, reasons }) {
  if (!replayed && !refused) return h("p.note", "No record was waiting to be replayed.");
  const again = refused > 0 && ` ${count(refused)} refused again:`;
  const some = [...new Set(reasons)].slice(0, SHOWN_REASONS);
  return h(
    "div.note",
    { class: !refused && "good" },
    h(
      "div",
      h("p", h("strong", `Stored ${plural(replayed, "record")}.`), again),
      some.map((reason) => h("p.text", reason)),
    ),
  );
}

function recordTable({ preferences, signal }, records, replayOne) {
  const state = ({ replayed, replayable }) => {
    if (replayed) return badge("Replayed", "good");
    return replayable ? badge("Waiting", "warn") : badge("Unreadable");
  };
  const actions = (record) =>
    h(
      "div.row.actions",
      replayOne &&
        record.replayable &&
        !record.replayed &&
        button("Replay", () => replayOne(record), { look: "quiet" }),
      button("Open", () => recordDialog("Refused record", record, signal), { look: "quiet" }),
    );
  const part = (text) => clipped(text, SHOWN_CHARACTERS);
  return table(
    [
      { title: "Refused at", render: (one) => formatMoment(one.p_timestamp, preferences.zone) },
      { title: "State", render: state },
      { title: "Protocol", render: ({ source }) => source },
      { title: "Reason", render: ({ reason }) => h("div.wrapped", part(reason)) },
      { title: "Record", render: ({ record }) => h("div.wrapped.mono", part(record)) },
      { title: "", render: actions },
    ],
    records,
  );
}
