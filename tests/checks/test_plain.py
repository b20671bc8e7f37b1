import functools
import math

import cloudpickle
import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import checks
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab.level import as_checks, as_metric
from tests.support import drawn

LEVEL = drawn("S.#/..E")


def odd(level):
    return "odd" if level.seed % 2 else None


def inverse(level):
    return 1 / (level.seed - 3)


@pytest.mark.parametrize(
    ("answer", "reasons"),
    [(None, []), ("", []), ([], []), (NotImplemented, []), ("dull", ["dull"]), (["a", "b"], ["a, b"])],
)
def test_what_a_check_may_return(answer, reasons):
    assert [problem.reason for problem in LEVEL.validate([lambda level: answer])] == reasons


@pytest.mark.parametrize("answer", [True, False, np.True_, np.False_, 0, 1, [True]])
def test_an_answer_that_could_mean_either_is_refused(answer):
    with pytest.raises(TypeError, match="return None to pass"):
        LEVEL.validate([lambda level: answer])


def test_a_finding_carries_its_cells():
    (problem,) = LEVEL.validate([lambda level: checks.Finding("walls", np.argwhere(level.mask("wall").T))])
    assert problem.cells == ((2, 0),)
    assert LEVEL.validate([lambda level: checks.Finding("walls", level.mask("wall"))]) == [problem]


@pytest.mark.parametrize("cells", [[(0, 2)], [(-1, 0)], (1, 1), np.ones((4, 4), bool)])
def test_a_finding_must_name_cells_of_the_map(cells):
    with pytest.raises(ValueError, match="no cell of this 3x2 map"):
        LEVEL.validate([lambda level: checks.Finding("dull", cells)])


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2}, {"timeout": 60}])
def test_an_answer_of_the_wrong_kind_stops_a_study(options):
    with pytest.raises(TypeError, match="return None to pass"):
        lab.study(g.rooms(), checks=[lambda level: level.metrics["floor_share"] < 0.3], **options)


def test_an_answer_of_the_wrong_kind_stops_a_retry_or_a_study_of_a_metric():
    with pytest.raises(TypeError, match="return None to pass"):
        g.rooms().retry(checks=[lambda level: level.walkable.any()])(seed=1)
    with pytest.raises(TypeError, match="return one number"):
        lab.study(g.rooms(), metrics=[lambda level: level.corridors], workers=1)


def test_what_a_metric_may_return():
    assert LEVEL.measure(lambda level: level.mask("wall").sum()) == 1
    assert math.isnan(LEVEL.measure(lambda level: None))
    for answer in "3", np.ones(2), [1]:
        with pytest.raises(TypeError, match="return one number"):
            LEVEL.measure(lambda level, answer=answer: answer)


def test_an_exception_reaches_whoever_asks_of_one_level():
    level = g.rooms()(seed=3)
    with pytest.raises(ZeroDivisionError):
        level.measure(as_metric(inverse))
    with pytest.raises(ZeroDivisionError):
        level.validate(as_checks([inverse]))
    assert level.measure(lambda level: level.seed) == 3


@pytest.mark.parametrize("asked", [{"metrics": [inverse]}, {"checks": [lambda level: inverse(level) and None]}])
def test_an_exception_in_a_study_marks_just_that_level(asked):
    table = lab.study(g.rooms(), seeds=5, workers=1, **asked).table
    assert table["status"].tolist() == ["ok", "ok", "error", "ok", "ok"]
    assert not table["passed"][2]
    assert "in inverse" in table["message"][2]
    assert "plain.py" not in table["message"][2].replace("test_plain.py", "")


def test_adapted_functions_travel_to_another_process():
    check, metric = cloudpickle.loads(cloudpickle.dumps((as_checks([odd])[0], as_metric(lambda level: level.seed))))
    block = g.rooms().run(np.array([4, 7])).blocks[0]
    assert check.judge(block, lab.Movement()).tolist() == [1, 0]
    assert metric.compute(block, lab.Movement()).tolist() == [4, 7]
    assert (check.built_in, metric.built_in, check.function) == (False, False, odd)
    assert all(each.built_in for each in (*checks.PLAYABLE, as_metric("span")))


def test_levels_handed_over_can_be_kept_while_later_steps_run():
    kept = []
    (g.rooms().retry(checks=[kept.append]) | p.locks() | p.crates()).run(np.arange(1, 6))
    assert kept == [g.rooms()(seed) for seed in range(1, 6)]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ([checks.connected], r"write checks.connected\(\)"),
        (checks.connected(), r"write \[checks.connected\(\)\]"),
        (odd, r"write \[odd\]"),
        ([checks.PLAYABLE, odd], r"\*checks.PLAYABLE"),
        (["connected"], "is not a check"),
        ([*checks.PLAYABLE, checks.boss_far(20)], "two checks named boss_far; keep one"),
        ([odd, functools.partial(odd)], "two checks named odd"),
    ],
)
def test_mistakes_in_the_list_of_checks(asked, message):
    with pytest.raises((TypeError, ValueError), match=message):
        LEVEL.validate(asked)


def test_a_misspelt_metric_gets_a_suggestion():
    with pytest.raises(KeyError, match="did you mean floor_share"):
        LEVEL.metrics["floorshare"]


def test_a_movement_must_be_one():
    with pytest.raises(lab.ParameterError, match="use a Movement"):
        LEVEL.distance((0, 0), (1, 1), "always")


def test_a_function_sees_the_same_level_in_a_study_as_outside_it():
    def blocked(level):
        return level.stages[0].walkable.sum() - level.walkable.sum() + level.seed

    recipe = (g.rooms() | p.crates(placement="anywhere")).retry()
    outside = [recipe(seed).measure(blocked) for seed in range(1, 21)]
    assert lab.study(recipe, 20, metrics=[blocked]).table["blocked"].tolist() == outside
    assert lab.study(map(recipe, range(1, 21)), metrics=[blocked]).table["blocked"].tolist() == outside
    assert outside[0] == 1 + len(recipe(1).entities)


def test_a_function_and_a_rows_level_move_as_the_study_does():
    def walk(level):
        return level.metrics["boss_distance"]

    level, slanting = drawn("S../.../..E"), lab.Movement("always")
    study = lab.study([level], metrics=[walk], movement=slanting)
    found = study.table["walk"].item(), walk(study.levels()[0]), level.measure(walk, slanting)
    assert found == pytest.approx([8**0.5] * 3)
    assert walk(level) == 4
