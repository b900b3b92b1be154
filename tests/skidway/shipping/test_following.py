"""Files that grow, rotate and appear while the shipper runs."""

import gzip
import random
import shutil
import signal
import time

import pytest

from tests.support.api import eventually
from tests.support.shipping import lines, open_files


@pytest.mark.parametrize("how", [[], ["--poll"]], ids=["notified", "polling"])
def test_a_file_that_is_emptied_or_regrown_between_looks(ship, how):
    sent = [lines("first")]
    ship.write("app.log", sent[0])
    with ship.following("-f", "app.log", *how) as process:
        ship.comes_to_hold(*sent)
        for text in (lines("short", 1), lines("short", 1, 5) + lines("longer than before", 9)):
            process.send_signal(signal.SIGSTOP)
            ship.write("app.log", text)
            process.send_signal(signal.SIGCONT)
            sent.append(text)
            ship.comes_to_hold(*sent)


def test_a_line_waits_for_its_newline_until_the_file_is_deleted(ship):
    path = ship.write("app.log", "whole\nhal")
    with ship.started("-f", "app.log") as process:
        ship.comes_to_hold("whole\n")
        ship.append("app.log", "ves\nlast")
        ship.comes_to_hold("whole\nhalves\n")
        path.unlink()
        ship.write("app.log", "another file, which -f does not open\n")
        assert process.wait(60) == 0
    ship.holds("whole\nhalves\nlast\n")


def test_reopening_waits_for_a_file_and_drains_the_one_that_was_rotated(ship):
    with ship.following("-F", "app.log"):
        eventually(lambda: "no such file yet" in ship.remarks)
        path = ship.write("app.log", lines("old"))
        ship.comes_to_hold(lines("old"))
        path.rename(ship.folder / "app.log.1")
        ship.write("app.log", lines("new"))
        ship.comes_to_hold(lines("old"), lines("new"))
        ship.append("app.log.1", lines("late"))
        ship.comes_to_hold(lines("old"), lines("new"), lines("late"))


def test_a_copy_outside_the_inputs_gives_the_lines_that_emptying_took(ship):
    path = ship.write("app.log", lines("old"))
    with ship.following("-F", "app.log") as process:
        ship.comes_to_hold(lines("old"))
        process.send_signal(signal.SIGSTOP)
        shutil.copy(ship.append("app.log", lines("unseen")), f"{path}.1")
        ship.write("app.log", lines("new"))
        process.send_signal(signal.SIGCONT)
        ship.comes_to_hold(lines("old"), lines("unseen"), lines("new"))


def test_tail_skips_only_what_was_there_the_first_time(ship):
    path = ship.write("app.log", lines("history") + "begun ")
    ship.write("old.gz", gzip.compress(lines("history").encode()))
    with ship.following("-f", "-t", "**/*") as process:
        eventually(lambda: "app.log" in open_files(process))
        ship.write("new/deep/b.log", lines("b"))
        ship.comes_to_hold(lines("b"))
        ship.append("app.log", "and ended\n")
        ship.write("new/c.gz", gzip.compress(lines("c").encode()))
        ship.comes_to_hold("begun and ended\n", lines("b"), lines("c"))
    ship.append("app.log", lines("meanwhile"))
    path.rename(ship.folder / "app.log.1")
    ship.write("app.log", lines("new"))
    with ship.following("-f", "-t", "**/*"):
        ship.comes_to_hold("begun and ended\n", *map(lines, ["b", "c", "meanwhile", "new"]))


@pytest.mark.parametrize("seed", [1, 2])
def test_any_mix_of_rotations_and_kills_stores_each_line_once(ship, seed):
    """The pauses only vary the order of things. Any order must give the same result."""
    chance, written, path = random.Random(seed), [], ship.write("app.log", "")
    is_open = False  # Whether the running shipper is known to hold the file now at `path`.

    def write():
        written.append(lines(f"part{len(written)}", chance.choice([1, 5, 1500])))
        ship.append("app.log", written[-1])

    def await_opening():
        """A copy that is begun before the first open may double lines, as docs/ship.md says."""
        nonlocal is_open
        if not is_open:
            written.append(probe := lines(f"part{len(written)}", 1))
            ship.append("app.log", probe)
            eventually(lambda: probe.strip() in ship.stored())
            is_open = True

    def rotate():
        nonlocal is_open
        rotated = path.with_name(f"app.log.{len(written)}")
        if chance.random() < 0.5:
            path.rename(rotated)
            is_open = False
        else:
            await_opening()
            shutil.copy(path, rotated)
            path.write_bytes(b"")
        write()
        if chance.random() < 0.5:
            time.sleep(chance.random() / 10)
            ship.write(f"{rotated.name}.gz", gzip.compress(rotated.read_bytes()))
            rotated.unlink()

    for _ in range(3):
        with ship.started("-F", "app.log*", "--batch", 400):
            is_open = False
            await_opening()
            for _ in range(12):
                chance.choice([write, write, rotate])()
                time.sleep(chance.random() / 10)
    ship.run("app.log*")
    ship.holds(*written)
