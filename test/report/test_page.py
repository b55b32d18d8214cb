"""The page, as a real browser shows it."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.world import random_world
from dro_gait import Policy
from dro_gait.files import EXAMPLE_LOG

sync_api = pytest.importorskip("playwright.sync_api")
HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac$"
SLIDE = """values => {
    document.querySelectorAll("#terrain input").forEach((slider, i) => slider.value = values[i]);
    document.getElementById("terrain").dispatchEvent(new Event("input"));
    return document.querySelector("#choice strong").textContent;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def report(run, browser, tmp_path):
    """Writes a report and opens it offline. It may raise no error, and ask for no other file."""
    page, troubles = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on("request", lambda asked: asked.url.endswith("/page.html") or troubles.append(asked))

    def report(policy, data):
        status, account, _ = run("report", policy, data, "-o", "page.html")
        assert status == 0
        page.goto((tmp_path / "page.html").as_uri())
        assert account.startswith(page.inner_text("h1"))
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    yield report
    assert troubles == []


def assert_answers_as_the_policy(page, policy, context=()):
    generator, classes = np.random.default_rng(0), len(policy.terrains)
    for terrain in generator.dirichlet(np.full(classes, 0.3), 40):
        numbers = generator.uniform(*policy.ranges.ends).tolist()
        expected = policy.select(terrain, dict(zip(context, numbers, strict=True)))
        assert page.evaluate(SLIDE, [*(100 * terrain), *numbers]) == expected


def test_the_example_s_page_answers_for_any_terrain(report, example):
    page = report("example", EXAMPLE_LOG)
    assert "cheaper than always using high_step" in page.inner_text("h1")
    assert example.data["sha256"] in page.inner_text("main")
    assert page.locator(".maps img").count() == 4
    assert_answers_as_the_policy(page, example)

    box = page.locator(".maps img").first.bounding_box()
    page.locator(".maps img").first.click(
        position={"x": box["width"] / 2, "y": 0.14 * box["height"]}
    )
    assert page.inner_text("#choice").startswith("crawl has the lowest worst case")
    worst = example.worst_costs[example.space.locate(np.array([0.013, 0.013, 0.974, 0]))]
    shown = page.locator("#costs td:nth-child(3)").all_inner_texts()
    assert list(map(float, shown)) == pytest.approx(worst, rel=0.03)

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_no_gain_is_said_plainly_and_names_stay_text(run, report, tmp_path):
    rng = np.random.default_rng(0)
    rows = (
        f"{row % 4},{share},{1 - share},{gait},{rng.normal(2 + (gait != HOSTILE), 0.1)}\n"
        for row, (share, gait) in enumerate(
            zip(rng.random(200), [HOSTILE, "b", "b"] * 99, strict=False)
        )
    )
    (tmp_path / "walks.csv").write_text("run,<b>ice,snow,gait,cost\n" + "".join(rows))
    run("train", "walks.csv", "-o", "policy.npz", "--terrains", "<b>ice,snow")
    page = report("policy.npz", "walks.csv")
    assert page.inner_text("h1") == f"No: the data shows no gain over always using {HOSTILE}."
    assert page.inner_text("#choice strong") == HOSTILE
    assert "<b>ice" in page.inner_text("#terrain")
    assert "nothing of falls" in page.inner_text("header")


def test_twelve_classes_with_context_and_one_run(run, report, tmp_path):
    world = random_world(12, 3, seed=1)
    walks = replace(world, runs=1).walk(0, 600)
    walks.outcomes["speed"] = np.linspace(0.2, 1.4, 600)
    walks.outcomes["energy"][5] *= 100
    options = "--terrains", ",".join(world.terrains), "--context", "speed"
    run("train", walks.save(tmp_path / "walks.csv"), "-o", "policy.npz", *options)
    page = report("policy.npz", "walks.csv")
    assert page.inner_text("h1").startswith("Not yet: one run")
    assert "segment 6:" in page.inner_text("#dropped")
    mapped = " ".join(each.get_attribute("alt") for each in page.locator(".maps img").all())
    assert all(name in mapped for name in world.terrains)
    assert_answers_as_the_policy(page, Policy.load("policy.npz"), ["speed"])
