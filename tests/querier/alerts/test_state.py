"""The decisions behind the routes, where time can be skipped and races chosen."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from common.clock import DAY, MINUTE, SECOND
from querier.alerts.evaluation.sifting import Reading, Sifted
from querier.alerts.notices import outbox
from querier.alerts.notices.sending import Problem
from querier.alerts.rules import editing, timing, transitions
from querier.alerts.rules.definition import Definition
from querier.alerts.rules.draft import MAX_WAITING, Draft
from querier.alerts.rules.rights import Owner
from querier.alerts.rules.state import Rule, Shard, Source
from tests.support.alerting import definition


def begin(operator=">", value=0, alertmanagers=()):
    written = msgspec.convert(
        definition("", operator, value, ["t"], every=60) | {"query": "q"}, Definition
    )
    draft = Draft(Shard(), DAY)
    source = Source(("app",), 1, counts_rows=True)
    editing.create(draft, Rule("r", written, source, Owner("o", "o"), DAY, alertmanagers))
    return draft


def evaluate(draft, counts, after=SECOND, before=None):
    draft.now += after
    readings = [Reading({"host": host}, n, False) for host, n in (counts or {}).items()]
    outcome = "broken" if counts is None else Sifted(readings, len(readings))
    return transitions.record(draft, before or draft.entries["r"], outcome)


def kinds(draft):
    return [delivery.notice.kind for delivery in draft.outbox.values()]


def test_windows_meet_however_late_each_evaluation_begins():
    draft, ends = begin(), []
    evaluate(draft, {})
    for late in (1, 40 * SECOND, SECOND):
        draft.now = timing.evaluation_due(draft.entries["r"], draft.now) + late
        ends.append(timing.evaluated_as_of(draft.entries["r"], draft.now))
        evaluate(draft, {})
    assert ends[2] - ends[1] == ends[1] - ends[0] == 60 * MINUTE
    assert timing.evaluated_as_of(draft.entries["r"], 9 * DAY) == 9 * DAY


STEPS = st.sampled_from(["mute", "unmute", "disable", "enable", "rename", None]) | st.dictionaries(
    st.sampled_from("abc"), st.integers(0, 1)
)


@given(st.lists(STEPS, max_size=15))
def test_a_target_hears_each_beginning_once_and_then_its_end(steps):
    draft = begin()
    for step in [*steps, "unmute", "enable", {"a": 1}]:
        entry = draft.entries["r"]
        if step in ("mute", "unmute"):
            editing.mute(draft, entry, 9 * DAY * (step == "mute"), "me")
        elif step in ("disable", "enable"):
            editing.switch(draft, entry, step == "enable", "me")
        elif step == "rename":
            renamed = msgspec.structs.replace(entry.rule.definition, title=str(entry.turn))
            editing.edit(draft, entry, msgspec.structs.replace(entry.rule, definition=renamed), "")
        elif entry.rule.is_enabled:
            evaluate(draft, step)

    believed = set()
    for notice in (delivery.notice for delivery in draft.outbox.values()):
        named = {(notice.title, g.labels["host"]) for g in notice.groups}
        named |= {(notice.title, "failure")} if notice.failure else set()
        assert named.isdisjoint(believed) if notice.kind.endswith("ing") else named <= believed
        believed ^= named
    assert believed == {(draft.entries["r"].rule.definition.title, "a")}


def test_of_two_evaluations_that_began_together_only_the_first_counts():
    draft = begin()
    before = draft.entries["r"]
    assert evaluate(draft, {"a": 1}, before=before)
    assert not evaluate(draft, {"a": 0}, before=before)
    assert kinds(draft) == ["firing"]


def test_one_failure_is_retried_soon_and_tells_nobody():
    draft = begin()
    evaluate(draft, None, after=MINUTE)
    assert timing.evaluation_due(draft.entries["r"], draft.now) == draft.now + 10 * SECOND
    evaluate(draft, {})
    assert kinds(draft) == []


def test_a_group_is_let_go_after_a_day_of_silence():
    draft = begin("<", 1)
    for counts, after in [({"a": 1}, SECOND), ({}, SECOND), ({}, DAY)]:
        evaluate(draft, counts, after)
    assert kinds(draft) == ["firing"]
    evaluate(draft, {})
    assert (kinds(draft), draft.entries["r"].state.groups) == (["firing", "closed"], ())


def test_an_alertmanager_is_reminded_even_as_other_groups_come_and_go():
    draft = begin(alertmanagers=("t",))
    evaluate(draft, {"a": 1, "b": 1})
    draft.outbox.clear()
    evaluate(draft, {"a": 1, "c": 1}, after=MINUTE)
    assert kinds(draft) == ["resolved", "repeat", "firing"]


@pytest.mark.parametrize(("age", "left"), [(DAY, ["firing"]), (DAY + 1, [])])
def test_a_notice_is_retried_for_a_day(age, left):
    draft = begin()
    evaluate(draft, {"a": 1})
    [sent] = outbox.claim("me", draft)
    assert outbox.claim("another node", draft) == []
    draft.now += age
    outbox.settle([(sent, Problem("down"))], {}, draft)
    assert kinds(draft) == left


def test_a_dead_target_keeps_only_the_latest_notices():
    draft = begin()
    for n in range(MAX_WAITING + 10):
        evaluate(draft, {"a": (n + 1) % 2})
    assert (len(kinds(draft)), kinds(draft)[-1]) == (MAX_WAITING, "resolved")
    assert sum(kind == "undelivered" for _, kind in draft.logged) == 10
