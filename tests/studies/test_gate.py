import time

import pytest

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.studies.gate import Gate
from tests.support import drawn


def test_a_sound_generator_passes_and_gives_its_study():
    assert len(lab.assert_playable(g.bsp(), seeds=200).table) == 200


def test_the_message_has_the_rate_and_the_first_failures():
    failing = [seed for seed in range(1, 1001) if len(g.rooms()(seed).rooms) < 6]
    with pytest.raises(AssertionError) as raised:
        lab.assert_playable(g.rooms(), checks=[checks.enough_rooms()])
    summary, *listed, rest = str(raised.value).splitlines()
    assert summary.startswith(f"{len(failing)} of 1000 seeds failed")
    assert [line.partition(": only")[0] for line in listed] == [f"seed {seed}" for seed in failing[:10]]
    assert rest == f"and {len(failing) - 10} more"


def test_a_rate_must_be_shown_not_merely_seen():
    lab.assert_playable(g.bsp(), seeds=299, max_rate=0.01)
    with pytest.raises(AssertionError, match="takes at least 299 seeds"):
        lab.assert_playable(g.bsp(), seeds=298, max_rate=0.01)


def test_failures_within_the_rate_pass_and_every_recipe_must():
    lab.assert_playable(g.rooms(), max_rate=0.05)
    with pytest.raises(AssertionError, match="sparse: seed 1: only"):
        lab.assert_playable({"fine": g.bsp(), "sparse": g.rooms(attempts=3)}, max_rate=0.05)


@pytest.mark.parametrize("options", [{"seeds": 0}, {"seeds": []}, {"recipe": []}, {"max_rate": 5}, {"max_rate": 0}])
def test_no_levels_and_no_rate_are_refused(options):
    with pytest.raises(ValueError):
        lab.assert_playable(**{"recipe": g.bsp()} | options)


def test_an_interrupted_run_never_passes():
    def interrupts(level):
        if level.seed == 40:
            raise KeyboardInterrupt

    with pytest.raises(lab.Interrupted) as raised:
        lab.assert_playable(g.bsp(), seeds=50, checks=[interrupts], workers=1)
    assert raised.value.study.table["passed"].all()
    assert not Gate(raised.value.study).passed


def test_a_setting_that_could_not_run_does_not_pass():
    with pytest.raises(AssertionError, match="room_padding=5 was not run"):
        lab.assert_playable(g.bsp().vary(room_padding=[2, 5]), seeds=5)


def test_levels_without_seeds_go_by_their_place():
    with pytest.raises(AssertionError, match=r"1 of 2 levels failed.*\nlevel 2: nothing is walkable"):
        lab.assert_playable([drawn("S............E"), drawn("##")])


def test_a_timeout_covers_the_search_for_why_a_level_fails():
    def waits_for_crates(level):
        while level.seed == 1 and not len(level.block.canvas(0).entities):  # only the stage before crates has none
            time.sleep(1)
        return "too many crates"

    with pytest.raises(AssertionError, match=r"seed 1: failed waits_for_crates.*timeout=2 .*\nseed 2: too many crates"):
        lab.assert_playable(g.rooms() | p.crates(), seeds=2, checks=[waits_for_crates], timeout=2, workers=1)
