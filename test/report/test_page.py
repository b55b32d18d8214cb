"""The page, as a real browser shows it."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.world import random_world
from dro_gait import Policy
from dro_gait.files import EXAMPLE_LOG

sync_api = pytest.importorskip("playwright.sync_api")
STORED = Path(__file__).parents[1] / "stored"
HOSTILE = "</script><img src=x onerror=alert(1)>$\\frac${{1}}"
SLOPE = "--config", "hills.yaml"
HILLS = "terrains: [ground]\ncontext: [slope, roughness]\n"
TYPE = """rows => rows.map(values => {
    document.querySelectorAll("#terrain [type=number]").forEach((box, i) => box.value = values[i]);
    document.getElementById("terrain").dispatchEvent(new Event("input"));
    return document.querySelector("#choice strong").textContent;
})"""
CUT_OFF = """() => [...document.querySelectorAll("main *:not(svg *)")]
    .filter(each => each.getBoundingClientRect().right > innerWidth + 0.5)
    .map(each => each.outerHTML.slice(0, 80))"""
MISPLACED_LABELS = """() => [...document.querySelectorAll(".maps text")].filter(label => {
    const { x, y, width, height } = label.getBBox();
    const own = [...label.parentNode.querySelectorAll(".region")]
        .find(region => region.dataset.gait === label.textContent);
    return [x, x + width].some(a => [y, y + height].some(b => !own.isPointInFill({ x: a, y: b })));
}).map(label => label.textContent)"""


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def report(run, browser, tmp_path):
    """Writes a report and opens it offline on a phone, with the checks that all must pass."""
    context = browser.new_context(offline=True, viewport={"width": 360, "height": 700})
    page, troubles = context.new_page(), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on("request", lambda asked: asked.url.endswith("/page.html") or troubles.append(asked))

    def report(*arguments):
        status, printed, error = run("report", *arguments, "-o", "page.html")
        assert status == 0, error
        page.goto((tmp_path / "page.html").as_uri())
        assert printed.startswith(page.inner_text("h1"))
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate(MISPLACED_LABELS) == []
        odd = r"\de[-+]\d|\.\d{8}|-0\.0+%|\b(?:nan|NaN|None|inf|undefined)\b"
        assert re.findall(odd, page.inner_text("main")) == []
        return page

    yield report
    context.close()
    assert troubles == []


@pytest.fixture
def answers_as_select(run, tmp_path):
    """Checks the page's answers, on thresholds and beyond the log's ranges too, and gives them."""

    def check(page, source, *options, classes=("sand", "gravel", "mud", "rock"), **ranges):
        rng = np.random.default_rng(0)
        shares = 100 * rng.dirichlet(np.full(len(classes), 0.4), 100)
        shares[:30] = 10 * rng.multinomial(10, np.full(len(classes), 1 / len(classes)), 30)
        rows = np.column_stack([shares, *(rng.uniform(*r, 100).round(3) for r in ranges.values())])
        header = ",".join([*classes, *ranges])
        np.savetxt(tmp_path / "asked.csv", rows, "%.17g", ",", header=header, comments="")
        lines = run("select", source, "asked.csv", *options)[1].splitlines()[1:]
        served = [line.rpartition(",")[2].strip('"') for line in lines]
        assert page.evaluate(TYPE, rows.tolist()) == served
        return set(served)

    return check


@pytest.fixture
def hills(tmp_path):
    """A log on slope and roughness. Trot is cheap and quick, and tips over on steep slopes."""
    rng, rows = np.random.default_rng(0), 2400
    slope, roughness, trot = (
        rng.uniform(0, 0.4, rows),
        rng.uniform(0, 0.05, rows),
        rng.random(rows) < 0.5,
    )
    tilt = (0.1 + np.where(trot, 1.3, 0.1) * slope) * rng.lognormal(0, 0.1, rows)
    energy = np.where(trot, 1.0, 2.0) * rng.lognormal(0, 0.05, rows)
    distance = rng.choice([0.8, 1.6], rows)
    duration = distance / np.where(trot, 1.0, 0.25)
    numbers = np.column_stack([slope, roughness, energy, tilt, distance, duration]).round(4)
    lines = [
        f"{row % 8},1,{'trot' if trot[row] else 'crawl'},{','.join(map(str, values))}\n"
        for row, values in enumerate(numbers.tolist())
    ]
    header = "run,ground,gait,slope,roughness,energy,tilt,distance,duration\n"
    (tmp_path / "hills.csv").write_text(header + "".join(lines))
    (tmp_path / "rules.csv").write_text("slope,gait\n<0.1,trot\n,crawl\n")
    (tmp_path / "hills.yaml").write_text(HILLS)
    return "hills.csv"


def card(page, name):
    entries = page.locator(f"#{name} .entry").all_inner_texts()
    return {text.split("\n")[0]: float(text.split("\n")[1].split()[0]) for text in entries}


@pytest.mark.slow
def test_the_example_s_first_screen_is_plain_and_has_evaluate_s_verdict(run, report):
    page = report("example", EXAMPLE_LOG)
    printed = " ".join(run("evaluate", "example", EXAMPLE_LOG)[1].split())
    assert all(line in printed for line in page.locator("h1, header li").all_inner_texts())
    first = " ".join(page.locator("header, .cards, #meaning, #risk, #next").all_inner_texts())
    assert not re.search("radi|held.out|robust|Wasserstein|worst.case|propensit", first)
    ours, rival = card(page, "cost")["This policy"], list(card(page, "cost").values())[-1]
    size, way = re.search(r"costs ([\d.]+)% (more|less)", page.inner_text("header")).groups()
    assert 100 * (ours / rival - 1) == pytest.approx(float(size) * (-1) ** (way == "less"), abs=0.3)
    assert "for a fall" in page.inner_text("#meaning")
    assert "trained on all of them" in page.inner_text("#seen")
    page.set_viewport_size({"width": 1280, "height": 900})
    assert page.locator("#risk tr").last.bounding_box()["y"] < 900

    def ground_and_ink():
        style = page.evaluate(
            "(({backgroundColor: b, color}) => [b, color])(getComputedStyle(document.body))"
        )
        return [int(re.search(r"\d+", colour)[0]) > 128 for colour in style]

    page.emulate_media(color_scheme="dark")
    assert ground_and_ink() == [False, True]
    page.reload()
    page.emulate_media(media="print")
    assert ground_and_ink() == [True, False]
    assert page.locator("#settings dt").first.evaluate("each => each.checkVisibility()")
    swatch = page.locator(".legend i").first
    assert swatch.evaluate("each => getComputedStyle(each).printColorAdjust") == "exact"


@pytest.mark.slow
def test_a_terrain_can_be_typed_slid_and_tapped(report, example, answers_as_select):
    page = report("example", EXAMPLE_LOG)
    assert len(answers_as_select(page, "example")) > 1
    boxes = page.locator("#terrain [type=number]")

    def typed():
        return [float(box.input_value()) for box in boxes.all()]

    for box in boxes.all():
        box.fill("0")
    assert page.inner_text("#choice strong") == example.settings.safe_gait
    boxes.first.fill("100")
    page.locator("#terrain [type=range]").last.fill("25")
    assert typed() == [100, 0, 0, 25]
    assert "80%, 0%, 0%, 20%" in page.inner_text("#total")
    worst = example.worst_costs[example.space.locate(np.array([0.8, 0, 0, 0.2]))]

    def worst_shown():
        return [
            float(x.replace(",", ""))
            for x in page.locator("#costs td:last-child").all_inner_texts()
        ]

    assert worst_shown() == pytest.approx(worst, rel=0.02)

    page.goto("about:blank")
    page.go_back()
    shown = page.inner_text("#try")
    assert [float(s.input_value()) for s in page.locator("[type=range]").all()] == typed()
    page.evaluate(TYPE, [typed()])
    assert page.inner_text("#try") == shown

    triangle, before = page.locator(".maps figure > svg").first, typed()
    size = triangle.bounding_box()
    triangle.click(position={"x": 10, "y": 10})
    assert typed() == before
    triangle.click(position={"x": size["width"] / 2, "y": 0.1 * size["height"]})
    assert typed() == pytest.approx([5, 5, 90, 0], abs=1)
    assert page.inner_text(".tapped strong") == example.select(typed())
    sync_api.expect(page.locator(".marker").first).to_be_in_viewport()
    sync_api.expect(page.locator(".tapped").first).to_be_in_viewport()

    page = report("example", EXAMPLE_LOG, "--outcome-radius", "energy=5")
    page.evaluate(TYPE, [[80, 0, 0, 20]])
    assert min(worst_shown()) > worst.min() + 2


def test_rules_on_slope_and_roughness_get_true_figures(run, report, hills, answers_as_select):
    run("import", hills, "-o", "hills.db", *SLOPE)
    page = report("rules.csv", "hills.db", *SLOPE)
    # A quarter of the ground is trotted at 1 m/s, and the rest crawled at 0.25 m/s.
    minutes = {"These rules": (0.25 + 0.75 * 4) * 1000 / 60, "Always crawl": 4000 / 60}
    assert card(page, "minutes") == pytest.approx(minutes, rel=0.03)
    assert card(page, "energy") == pytest.approx({"These rules": 1.75, "Always crawl": 2}, rel=0.03)
    assert re.search(
        r"crawl on any other ground.*trot on \d+% of it", page.inner_text("#rules"), re.S
    )
    assert "--baseline" in page.inner_text("#next")
    assert "trot up to 0.1, then crawl" in page.inner_text("#worse")
    assert page.locator(".maps figure").count() == 1
    ground = {"classes": ["ground"], "slope": (-0.3, 0.8), "roughness": (0, 0.1)}
    assert answers_as_select(page, "rules.csv", *SLOPE, **ground) == {"crawl", "trot"}


@pytest.mark.slow
def test_departures_and_bans_are_shown_and_obeyed(run, report, hills, answers_as_select, tmp_path):
    (tmp_path / "old.yaml").write_text(HILLS + "forbid: ['Trot if Roughness > 0.04']")
    (tmp_path / "new.yaml").write_text("forbid: ['trot if roughness < 0.01']")
    run("train", hills, "-o", "policy.npz", "--baseline", "rules.csv", "--config", "old.yaml")
    page = report("policy.npz", hills, "--config", "new.yaml")
    assert list(card(page, "falls")) == ["This policy", "Your rules", "Always crawl"]
    assert "trot never runs on roughness over 0.04" in page.inner_text("#bans")
    ground = {"classes": ["ground"], "slope": (-0.1, 0.5), "roughness": (-0.005, 0.06)}
    assert len(answers_as_select(page, "policy.npz", "--config", "new.yaml", **ground)) == 2

    def covers(overlay, slope, roughness):
        place = {"x": 200 * slope / 0.4, "y": 150 * (1 - roughness / 0.05) + 0.3}
        return page.locator(f"path.{overlay}").evaluate("(e, p) => e.isPointInFill(p)", place)

    assert [covers("departs", slope, 0.025) for slope in (0.05, 0.15, 0.38)] == [False, True, False]
    assert [covers("forbidden", 0.2, r) for r in (0.005, 0.025, 0.045)] == [True, False, True]
    page.evaluate(TYPE, [[100, 0.15, 0.025]])
    assert "Your rules say crawl" in page.inner_text("#choice")
    page.evaluate(TYPE, [[100, 0.15, 0.045]])
    assert "trot forbidden here" in page.inner_text("#costs")


def test_the_risk_is_put_where_the_falls_are(report, hills, tmp_path):
    (tmp_path / "rules.csv").write_text("roughness,gait\n<0.02,trot\n,crawl\n")
    page = report("rules.csv", hills, *SLOPE)
    assert page.locator("#risk tbody th").first.inner_text().startswith("trot on slope over 0.2")
    log = np.genfromtxt(hills, delimiter=",", names=True, dtype=None, encoding="utf8")
    counted = 0.4 * (log["tilt"][log["gait"] == "trot"] >= 0.6).mean() * 1000 / 1.6
    assert card(page, "falls")["These rules"] == pytest.approx(counted, rel=0.25)


def test_a_log_of_costs_alone_gets_a_page_and_names_stay_text(run, report, tmp_path):
    rng = np.random.default_rng(0)
    rows = (
        f"{row % 4},{share},{1 - share},{gait},{rng.normal(2000 + 1000 * (gait != HOSTILE), 99)}\n"
        for row, (share, gait) in enumerate(
            zip(rng.random(200), [HOSTILE, "b", "b"] * 99, strict=False)
        )
    )
    (tmp_path / "walks.csv").write_text("run,<b>ice,snow<i>,gait,cost\n" + "".join(rows))
    run("train", "walks.csv", "-o", "policy.npz", "--terrains", "<b>ice,snow<i>")
    page = report("policy.npz", "walks.csv")
    assert page.inner_text("h1") == f"No: it gains nothing over always using {HOSTILE}."
    assert page.inner_text("#choice strong") == HOSTILE
    assert "<b>ice" in page.inner_text("#terrain")
    assert "More snow<i>" in page.inner_text("#worse")
    assert "no tilt and no falls" in page.inner_text("#falls")


@pytest.mark.slow
def test_twelve_classes_with_context_and_one_run(run, report, answers_as_select, tmp_path):
    world = random_world(12, 3, seed=1)
    walks = replace(world, runs=1).walk(0, 600)
    walks.outcomes["speed"] = np.linspace(0.2, 1.4, 600)
    walks.outcomes["energy"][5] *= 100
    options = "--terrains", ",".join(world.terrains), "--context", "speed"
    run("train", walks.save(tmp_path / "walks.csv"), "-o", "policy.npz", *options)
    page = report("policy.npz", "walks.csv")
    assert page.inner_text("h1").startswith("Not yet: there are too few runs")
    assert "segments: 6" in page.inner_text("#dropped")
    assert set(page.locator(".maps .ticks b").all_inner_texts()) == set(world.terrains)
    answers_as_select(page, "policy.npz", classes=world.terrains, speed=(0, 1.6))


@pytest.mark.parametrize("name", ["lattice", "context"])
def test_a_policy_of_format_1_gets_a_page(report, answers_as_select, tmp_path, name):
    policy = Policy.load(path := STORED / f"policy_v1_{name}.npz")
    ranges = dict(zip(policy.settings.context, policy.ranges.ends.T, strict=True))
    walks = random_world(len(policy.terrains), 2, seed=0).walk(0, 400)
    walks.outcomes.update({key: np.linspace(*ends, 400) for key, ends in ranges.items()})
    page = report(path, replace(walks, terrains=policy.terrains).save(tmp_path / "walks.csv"))
    assert "This policy" in card(page, "falls")
    answers_as_select(page, path, classes=policy.terrains, **ranges)
