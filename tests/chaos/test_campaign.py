"""A short campaign keeps the promises, and one against a broken server does not."""

import pytest

from tests.chaos.campaign import campaign

pytestmark = pytest.mark.timeout(600)


def test_two_faults_of_each_kind_break_no_promise(tmp_path):
    outcome = campaign(tmp_path, seed=1, count=22)
    assert outcome.history.violations() == []
    assert set(outcome.faults.values()) == {2}
    assert len(outcome.history.answers) > 20
    assert any(batch.tries > 1 for batch in outcome.history.batches.values())


@pytest.mark.parametrize(
    ("bug", "fault", "finding"),
    [
        ("log is not synced", "cut_power", "lost"),
        ("keys are ignored", "skew_clock", "doubled"),
        ("silence is ignored", "kill", "wrong"),
    ],
)
def test_the_checker_catches_a_planted_bug(tmp_path, bug, fault, finding):
    only = fault, "ingestor-1"
    outcome = campaign(tmp_path, 1, 3, only, CHAOS_BUG=bug, P_FLUSH_INTERVAL="3600")
    assert finding in {kind for kind, _ in outcome.history.violations()}
