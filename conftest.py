"""Keeps a run under ROS's own test tools from passing with no test collected."""

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_pycollect_makemodule():
    """launch_testing imports each file here, where one that skips itself would end collection."""
    outcome = yield
    if outcome.excinfo and isinstance(outcome.excinfo[1], pytest.skip.Exception):
        outcome.force_result(None)


def pytest_sessionfinish(session, exitstatus):
    """colcon counts pytest's status for an empty run as a pass."""
    if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
