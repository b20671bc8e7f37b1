"""The widgets as a user meets them: one server, one page, one notebook."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

import procgen_lab as lab
from procgen_lab import generators as g
from procgen_lab import passes as p
from tests.widgets.jupyterlab import PATIENCE, opened, run_all, write_notebook

CARELESS = g.rooms() | p.crates(placement="anywhere")
CELLS = {
    "imports": "import procgen_lab as lab\nfrom procgen_lab import generators as g, passes as p, widgets",
    "explore": f"widgets.explore({CARELESS!r})",
    "compare": """widgets.explore({'<b>&"': g.bsp(), "caves": g.caves()})""",
    "browse": f"widgets.browse(lab.study({CARELESS!r}, 300), 'room_count', 'boss_distance')",
    "playback": "widgets.playback(g.bsp() | p.crates())",
    "roam": "widgets.roam(lab.ChunkedWorld(42))",
    "slow": (
        "import time\n"
        "@lab.generator\n"
        "def slow(rng, *, size=50):\n"
        "    time.sleep(0.5)\n"
        "    return rng.random((20, size)) < 0.9\n"
        "widgets.explore(slow(), seeds=1)"
    ),
}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH, so no browser can be driven")
    expect.set_options(timeout=PATIENCE * 1000)
    with opened(write_notebook(tmp_path_factory.mktemp("lab"), CELLS.values()), chromium) as page:
        run_all(page)
        yield page


def output(page, name):
    return page.locator(".jp-CodeCell").nth(list(CELLS).index(name)).locator(".jp-OutputArea")


def picture(cell, index=0):
    return cell.locator(".procgen-picture").nth(index)


def pixels(image):
    return image.evaluate(
        """async (image) => {
            await image.decode();
            const canvas = Object.assign(document.createElement("canvas"), {width: 900, height: 900});
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();
        }"""
    )


def says(image, text):
    expect(image).to_have_attribute("alt", re.compile(re.escape(text)))


def drag(page, slider, shares):
    slider.scroll_into_view_if_needed()
    track = slider.locator(".noUi-base").bounding_box()
    slider.locator(".noUi-handle").hover()
    page.mouse.down()
    for share in shares:
        page.mouse.move(track["x"] + share * track["width"], track["y"])
    page.mouse.up()
    return int(slider.locator(".widget-readout").inner_text())


@pytest.mark.parametrize("name", list(CELLS)[1:])
def test_each_widget_appears(page, name):
    expect(picture(output(page, name))).to_be_visible()
    assert picture(output(page, name)).evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    expect(output(page, name).locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)


def test_a_slider_changes_the_picture_and_the_study_follows(page):
    cell = output(page, "explore")
    before = pixels(picture(cell))
    width = drag(page, cell.locator(".widget-slider", has_text="width"), [0.3, 0.4, 0.5])
    says(picture(cell), f"<Level {width}x32")
    assert width > 48 and pixels(picture(cell)) != before
    rate = lab.study(CARELESS.replace(width=width), 500).failure_rates()["rate"].item()
    says(picture(cell, 1), f"{rate:.1%} fail")


def test_a_parameters_help_is_its_tooltip(page):
    expect(output(page, "explore").get_by_title(p.crates.parameters["per_room"].help).first).to_contain_text("per_room")


def test_next_failing_shows_a_failing_level(page):
    cell = output(page, "compare")
    cell.get_by_role("button", name="Next failing").click()
    expect(cell.get_by_label("Seed", exact=True)).to_have_value(
        str(next(s for s in range(2, 99) if g.caves()(s).problems))
    )
    says(picture(cell), "cannot be reached")


def test_dragging_builds_no_backlog(page):
    cell = output(page, "slow")
    picture(cell).evaluate("image => { image.loads = 0; image.onload = () => image.loads++; }")
    size = drag(page, cell.locator(".widget-slider"), [step / 100 for step in range(30, 90)])
    says(picture(cell), f"<Level {size}x20")
    assert picture(cell).evaluate("image => image.loads") < 30


def test_a_name_that_looks_like_markup_stays_text(page):
    cell = output(page, "compare")
    expect(cell.locator(".jupyter-widget-Collapse-header").first).to_have_text('<b>&"')
    expect(cell.locator(".procgen-code")).to_contain_text('<b>&"')
    drag(page, cell.locator(".widget-slider", has_text="room_padding"), [1])
    expect(cell.locator(".procgen-error")).to_contain_text('<b>&": room_padding=6 leaves no room')
    expect(cell.locator("b")).to_have_count(0)
    drag(page, cell.locator(".widget-slider", has_text="room_padding"), [0.3])
    expect(cell.locator(".procgen-error")).to_be_hidden()


def test_a_click_on_a_bin_shows_levels_from_that_bin_and_one_can_be_inspected(page):
    cell = output(page, "browse")
    spot = cell.get_by_role("button", name=re.compile(r"room_count 9, boss_distance .*: [3-9] levels")).last
    title, count = spot.get_attribute("aria-label").split(": ")
    preview = cell.locator(".procgen-tip img").first
    for _ in range(PATIENCE * 4):  # a widget above may grow, which moves the bin from under the pointer
        spot.hover()
        page.wait_for_timeout(250)
        if preview.is_visible():
            break
    else:
        pytest.fail("pointing at a bin shows no level")
    spot.click()
    expect(cell.locator(".procgen-note")).to_contain_text(title)
    says(picture(cell, 1), f"<{count}>")
    seeds = [int(seed) for seed in re.findall(r"seed (\d+)", picture(cell, 1).get_attribute("alt"))]
    _, low, high = map(int, re.findall(r"\d+", title))
    assert len(seeds) == int(count[0])
    for level in map(CARELESS, seeds):
        assert len(level.rooms) == 9 and low <= level.metrics["boss_distance"] <= high
    cell.get_by_role("button", name=f"seed {seeds[-1]}", exact=True).click()
    says(picture(cell, 2), f"seed {seeds[-1]}>")


def test_playback_plays_pauses_and_jumps_to_a_step(page):
    cell = output(page, "playback")
    cell.locator(".widget-play button").first.click()
    says(picture(cell), "bsp: ")
    cell.locator(".widget-play button").first.click()
    cell.get_by_role("button", name="crates").click()
    says(picture(cell), "after crates")


def test_the_arrow_keys_walk_through_the_world(page):
    cell = output(page, "roam")
    cell.get_by_role("button", name="chunk (2, 0)", exact=True).click()
    says(picture(cell), "14 just loaded, 7 dropped")
    page.keyboard.press("ArrowDown")
    says(picture(cell), "You are at (80, 20)")
