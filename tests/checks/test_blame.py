import itertools

import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.checks.check import FAILS, PASSES, judge
from tests.checks.oracles import cells_of, random_level, without
from tests.support import drawn

CARELESS = g.rooms() | p.crates(placement="anywhere")
BY_NAME = {check.name: check for check in checks.PLAYABLE}


def passes(level, check, movement=lab.Movement()):  # noqa: B008
    return check.judge(level.block, movement)[0] == PASSES


def assert_irreducible(level, check, cause, sample=None):
    assert passes(without(level, set(cause)), check)
    for cell in cause[:sample]:
        assert not passes(without(level, set(cause) - {cell}), check)


@lab.step
def put(canvas, rng, *, kind="crate", x=2):
    canvas.add_entity(kind, x, 0)


@lab.step
def sweep(canvas, rng):
    canvas.keep_entities(np.zeros(len(canvas.entities), bool))


@lab.step(tiles=["water"])
def puddles(canvas, rng):
    canvas.tiles[0, 2] = canvas.tiles[1, 0] = canvas.tile("water")


def test_every_crate_failure_in_10000_seeds_is_cured_by_its_cause_and_by_no_less():
    seeds = np.arange(1, 10_001)
    failed = (judge(checks.PLAYABLE, CARELESS.run(seeds).blocks[0], lab.Movement()) == FAILS).any(axis=0)
    blamed = 0
    for seed in seeds[failed]:
        level = CARELESS(seed)
        for problem in level.problems:
            assert problem.step == ("crates" if passes(level.stages[0], BY_NAME[problem.check]) else "rooms")
            if problem.step == "crates":
                assert_irreducible(level, BY_NAME[problem.check], problem.cause)
                blamed += 1
    assert blamed > 1000


@pytest.mark.parametrize("check", [checks.boss_far(0), checks.connected(), checks.fits(2)], ids=repr)
@pytest.mark.parametrize("rule", ["never", "always"])
def test_the_cause_is_the_fewest_props(check, rule):
    rng, movement, several = np.random.default_rng(2), lab.Movement(rule), 0
    for _ in range(120):
        level = random_level(rng, (2, 9), {".": 5, "C": 5, "#": check.name != "fits"})
        crates = cells_of(level, "crate")
        for problem in level.validate([check], movement):
            if not passes(without(level, crates), check, movement):
                continue
            assert passes(without(level, problem.cause), check, movement)
            for fewer in itertools.combinations(crates, len(problem.cause) - 1):
                assert not passes(without(level, fewer), check, movement)
            several += len(problem.cause) > 1
    assert several >= 5


@pytest.mark.parametrize("check", [checks.rooms_reachable(), checks.connected()], ids=repr)
def test_thousands_of_props(check):
    level = (g.bsp(width=300, height=300) | p.crates(placement="anywhere", per_room=14))(seed=3)
    (problem,) = level.validate([check])
    assert len(level.entities) > 2000
    assert len(problem.cause) > 50
    assert_irreducible(level, check, problem.cause, sample=40)


def test_the_words():
    level = (drawn("S...E") | put())(seed=1)
    (problem,) = level.validate([checks.boss_far(0)])
    assert (
        str(problem) == "the goal at (4, 0) cannot be reached (passed until put; the crate at (2, 0) cuts off the goal)"
    )
    assert drawn("SCC.E").validate([checks.connected()])[0].blame == "the crates at (1, 0) and (2, 0) cut off 2 cells"


def test_the_step_is_the_one_from_which_it_fails_for_good():
    level = (drawn("S...E") | put() | sweep() | put(x=3) | put(kind="torch"))(seed=1)
    assert level.validate([checks.boss_far(0)])[0].step == "put2"


def test_a_layout_that_never_passed_blames_its_generator_and_no_crate():
    (problem,) = (g.rooms(attempts=3) | p.crates())(seed=1).validate([checks.enough_rooms()])
    assert (problem.step, problem.cause, problem.blame) == ("rooms", (), "fails from the first step, rooms")


def test_the_only_step_goes_without_saying():
    (problem,) = g.rooms(attempts=3)(seed=1).validate([checks.enough_rooms()])
    assert (problem.step, str(problem)) == ("rooms", problem.reason)


def test_a_step_that_fills_floor_has_its_cells_blamed():
    (problem,) = (drawn("S...E/..###") | puddles())(seed=1).validate([checks.boss_far(0)])
    assert problem.blame == "passed until puddles; the water tile at (2, 0) cuts off the goal"


def test_a_users_check_gets_blame_too():
    def no_enemy_in_column_3(level):
        return "ambush" if any(x == 3 for x, _ in cells_of(level, "enemy")) else None

    level = (drawn("S...E") | put(kind="enemy", x=3) | put(kind="enemy", x=1))(seed=1)
    assert level.validate([no_enemy_in_column_3]) == [
        lab.Problem(
            "no_enemy_in_column_3", "ambush", (), ((3, 0),), "put", "passed until put; the enemy at (3, 0) is to blame"
        )
    ]


def test_a_users_check_may_raise_on_an_earlier_stage():
    def dry(level):
        return "wet" if level.mask("water").any() else None

    level = (drawn("S...E/..###") | puddles())(seed=1)
    assert level.validate([dry])[0].step == "puddles"
    assert level.stages[0].block.states["status"][0] == 0


def test_a_recipe_that_does_not_repeat_itself_blames_no_step():
    widths = itertools.count(3)
    level = lab.generator(lambda rng: np.ones((1, next(widths)), bool))()(seed=1)
    assert [problem.step for problem in level.problems] == [None]


def test_a_retried_level_is_blamed_on_the_attempt_accepted():
    recipe = CARELESS.retry()
    level = next(level for level in map(recipe, range(100)) if level.attempts > 1)
    assert CARELESS(level.accepted_seed) == level
    assert level.validate([checks.has("shop")])[0].step == "rooms"
