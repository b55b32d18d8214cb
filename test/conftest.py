import numpy as np
import pytest

from dro_gait import Policy, Settings
from dro_gait.cli.main import main
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.serving.drift import moments
from dro_gait.terrain.lattice import Lattice


@pytest.fixture(autouse=True)
def _own_ros_home(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_HOME", str(tmp_path))


@pytest.fixture(scope="session")
def example():
    return Policy.load(EXAMPLE_POLICY)


@pytest.fixture(scope="session")
def rule():
    """Makes a policy whose answers are known: `fast` where sand is over half, else crawl."""

    def make(fast="trot", **settings):
        lattice = Lattice(4, 10)
        layer = np.array([[0, 1], [0, 0], [0, 0], [0, 0], [0.5, 0]], float)
        costs = np.column_stack([np.full(len(lattice.points), 1.5), 2 - lattice.points[:, 0]])
        # Trained on no rock, so that ground which is nearly all rock is unfamiliar.
        tables = costs, costs > 0, lattice.points[:, 3] < 0.75, moments(lattice.points)
        return Policy(("crawl", fast), Settings(**settings), {}, (layer,), lattice, *tables)

    return make


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """`dro-gait` in a temporary folder: gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return run
