import numpy as np
import pytest

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from procgen_lab import widgets
from tests.support import drawn


@pytest.fixture(scope="module")
def study():
    return lab.study({'<b>&"': g.rooms() | p.crates(placement="anywhere"), "caves": g.caves()}, 120)


def test_every_spot_picks_the_rows_that_its_label_counts_and_its_query_names(study):
    browser = widgets.browse(study, "room_count", "detour")
    spots = browser.chart.picture.spots
    assert "rooms_reachable" in [spot.value for spot in spots]
    for spot in [*spots[::3], *spots[-3:]]:
        browser.chart.on_click(spot.value)
        assert f": {len(browser.rows)} level" in spot.label
        assert browser.rows.equals(study.table.query(browser.query))
        assert browser.shown == list(eval(browser.code.text, {"study": study})[:9])


def test_pages_turn_and_a_click_inspects_a_level(study):
    browser = widgets.browse(study)
    browser.recipe.value = "caves"
    browser.pick("rooms_reachable")
    browser.on.click()
    browser.gallery.on_click(2)
    assert browser.level == g.caves()(browser.rows["seed"].iloc[11])
    assert "cannot be reached" in browser.detail.text and not browser.back.disabled
    browser.overlay.value = "distance"
    assert "steps from the start" in browser.detail.text


def test_pointing_at_a_bin_previews_a_level(study):
    chart = widgets.browse(study).chart
    chart.hovered = 0
    assert chart.preview.startswith(b"\x89PNG")
    chart.hovered = -1
    assert chart.preview == b""


def test_seeds_without_levels_show_their_messages():
    browser = widgets.browse(lab.study(g.rooms(attempts=2).retry(max_attempts=2), 3))
    assert browser.picked == "gave_up" and browser.level is None
    assert "seed 3: no level passed in 2 attempts" in browser.still().text


def test_a_study_of_one_given_level_can_be_browsed():
    level = drawn("S..E")
    assert widgets.browse(lab.study([level])).shown == [level]


def test_a_study_without_its_recipes_says_how_to_get_its_levels(study):
    bare = lab.Study(study.table, {}, checks=study.checks, metrics=study.metrics)
    assert "recipes=" in widgets.browse(bare).error.text


def test_bad_requests_are_refused(study):
    with pytest.raises(ValueError, match="did you mean loops"):
        widgets.browse(study, "loop")
    with pytest.raises(TypeError, match=r"lab\.study"):
        widgets.browse(g.bsp())


def test_the_bins_are_those_of_the_studys_expressive_range(study):
    browser, space = widgets.browse(study, "loops", "detour"), study.expressive_range("loops", "detour")
    browser.recipe.value = "caves"
    picks = {spot.value for spot in browser.chart.picture.spots if isinstance(spot.value, tuple)}
    assert picks == {(i, j) for j, i in np.argwhere(space.counts["caves"]).tolist()}
    assert browser.query.endswith(space.query(*browser.picked))
