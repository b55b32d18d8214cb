import errno
import os
import subprocess
import sys

import pytest

from dro_gait.errors import describe, is_out_of_memory
from dro_gait.files import EXAMPLE_LOG


def python(program, *arguments):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_read_only_ros_home_is_named_as_the_cause(tmp_path):
    # Root may write anywhere, so the child gives that up once its imports are done.
    program = """
import os, sys, tempfile
from dro_gait import Settings, errors, files
from dro_gait.storage.dataset import Writer
if not os.geteuid():
    os.setuid(65534)
with tempfile.TemporaryDirectory(dir="/tmp") as home:
    os.environ["ROS_HOME"] = home
    Writer(files.dataset_path(""), Settings()).close()
    for folder in (home, f"{home}/dro_gait"):
        os.chmod(folder, 0o555)
    for namespace in ("", "go2"):
        try:
            Writer(files.dataset_path("", namespace), Settings())
        except OSError as error:
            print(errors.describe(error).replace(home, "HOME"))
"""
    advice = "Permission denied: make HOME writable, or set ROS_HOME to a folder that is"
    assert python(program).stdout.splitlines() == [
        f"HOME/dro_gait: {advice}",
        f"HOME/dro_gait/go2: {advice}",
    ]


def test_running_out_of_memory_is_one_line(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**36)
    program = (
        "import resource, sys; from dro_gait.cli.main import main\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**35, 2**35)); sys.exit(main(sys.argv[1:]))"
    )
    ended = python(program, "inspect", tmp_path / "huge.csv")
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert ended.stderr.startswith("dro-gait: ran out of memory")


def test_torch_running_out_of_memory_is_told_from_a_bug():
    import torch

    with pytest.raises(RuntimeError) as failed:
        torch.empty(2**60, dtype=torch.uint8)
    assert describe(failed.value).startswith("ran out of memory")
    assert is_out_of_memory(OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)))
    assert not is_out_of_memory(RuntimeError("shapes differ"))


@pytest.mark.slow
def test_a_dataset_is_inspected_imported_and_trained_on_without_pyarrow(tmp_path, run):
    run("import", EXAMPLE_LOG, "-o", "walks.db")
    program = (
        "import sys; sys.modules['pyarrow'] = None; from dro_gait.cli.main import main\n"
        "sys.exit(main(['inspect', 'walks.db']) or main(['import', 'walks.db', '-o', 'copy.db'])"
        " or main(['train', 'copy.db', '-o', 'policy.npz']))"
    )
    ended = python(program)
    assert ended.returncode == 0, ended.stderr
