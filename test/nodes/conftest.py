import pytest

from dro_gait.tools.sandbox import Sandbox


@pytest.fixture
def sandbox(tmp_path):
    with Sandbox(tmp_path) as sandbox:
        yield sandbox
    for log in tmp_path.glob("*.log"):
        assert "Traceback" not in log.read_text()
