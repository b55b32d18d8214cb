#!/usr/bin/env bash
# Installs dro_gait on a machine that has ROS 2, and leaves the system's Python as it is.
# The libraries go in .robot/ beside this file, and setup.py points the executables there.
set -euo pipefail
usage="usage, in the workspace's root: src/dro_gait/install.sh [--camera] [arguments of colcon build]"

fail() {
    echo "install.sh: $1" >&2
    exit 1
}

package=$(dirname "$(realpath "$0")")
python=$package/.robot/bin/python
extras="" building=()
for argument; do
    case $argument in
        -h | --help) echo "$usage" && exit ;;
        --camera) extras="[camera]" ;;
        *) building+=("$argument") ;;
    esac
done

[[ $(realpath --no-symlinks "$0") == "$(pwd -P)"/src/* || $0 == "$PWD"/src/* ]] || fail "$usage"
python3 -c "import rclpy" 2>/dev/null ||
    fail "python3 cannot import rclpy: source /opt/ros/<distribution>/setup.bash, and leave conda"
command -v colcon >/dev/null || fail "colcon is missing: apt install python3-colcon-common-extensions"
python3 -c "import ensurepip" 2>/dev/null || fail "venv is missing: apt install python3-venv"

# ROS's compiled modules need the distribution's NumPy, whatever pip once put in ~/.local.
numpy=$(python3 -s -c "import numpy; print(numpy.__version__)")
pins=("numpy==$numpy")
# Later releases of pyarrow install beside NumPy 1, and then fail to import.
[[ $numpy != 1.* ]] || pins+=("pyarrow<26")

python3 -m venv --system-site-packages "$package/.robot"
# torch asks for a recent setuptools, which breaks any setup.py beside Ubuntu 22.04's packaging.
tools=("setuptools<80" "packaging>=24.2")
"$python" -m pip install --quiet "${tools[@]}"
"$python" -m pip install --quiet "${tools[@]}" "${pins[@]}" "$package$extras"
# Only its libraries were wanted. The package itself comes from the workspace.
PYTHONPATH="" "$python" -m pip uninstall --quiet --yes dro_gait

colcon build --base-paths src --packages-select dro_gait "${building[@]}"
echo "Installed. Next: source install/setup.bash"
