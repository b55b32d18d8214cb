import re
import shlex
from pathlib import Path

import pytest

from benchmarks.walker import Phase, record, walk
from dro_gait import Settings
from dro_gait.cli.arguments import parser

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(f"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(block, id=page.name)
        for page in PAGES
        for block in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_change_settings(text, tmp_path, caplog):
    (tmp_path / "robot.yaml").write_text(text)
    assert Settings.load(tmp_path / "robot.yaml") != Settings()
    assert not caplog.records


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def commands(page):
    """The words of each line in the page's shell blocks."""
    text = "".join(re.findall("```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = text.replace("ros2 run dro_gait ", "").splitlines()
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_shell_examples_run_in_order(page, run, tmp_path, monkeypatch):
    """Those that need a robot, Gazebo or `ros2 launch` have tests of their own, and are parsed."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "dro_gait").symlink_to(ROOT / "dro_gait")
    (tmp_path / "robot.yaml").write_text(
        next(b for b in blocks("yaml") if b.id == "robot.md").values[0]
    )
    (tmp_path / "rules.csv").write_text(
        next(b for b in blocks("csv") if b.id == "robot.md").values[0]
    )
    phases = [Phase(8, gait, terrain=(1.0, 0.0, 0.0)) for gait in ("crawl", "trot", "high_step")]
    messages = walk(phases)
    renamed = (sent._replace(topic=sent.topic.replace("imu", "imu/data")) for sent in messages)
    record(tmp_path / "old_bags", renamed)

    for program, *arguments in commands(page):
        if program == "make":
            assert re.search(f"^{arguments[0]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
        elif (program, arguments[0]) == ("ros2", "launch"):
            assert (ROOT / "launch" / arguments[2]).exists()
        elif program == "dro-gait" and arguments[0] in ("doctor", "sim", "terrain"):
            assert parser().parse_args(arguments).run
        elif program == "dro-gait":
            status, _, complaint = run(*arguments)
            assert status == 0, complaint
