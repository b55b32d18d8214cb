import pytest

from dro_gait.errors import DroGaitError
from dro_gait.sim.gazebo import bindings


@pytest.fixture
def gazebo():
    try:
        bindings()
    except DroGaitError:
        pytest.skip("Gazebo is in .sim: `make test-sim` runs this")
