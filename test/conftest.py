import numpy as np
import pytest

from dro_gait import Policy, Settings
from dro_gait.files import EXAMPLE_POLICY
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
        return Policy(
            ("crawl", fast), Settings(**settings), {}, (layer,), lattice, costs, costs > 0
        )

    return make
