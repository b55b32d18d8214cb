import pytest

from dro_gait import Settings
from dro_gait.recording.failures import ReportedFailures


@pytest.mark.parametrize("unit", [1, 150])
def test_a_bare_cost_shows_a_fall_in_any_unit(unit):
    failures = ReportedFailures(Settings())
    shown = [failures.shown_by({"cost": unit * cost}) for cost in (1, 1.2, 0.9, 60, 1.1)]
    assert shown[1:] == [False, False, True, False]
