name: ROS 2

on: [push, pull_request]

permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container: ros:${{ matrix.distro }}
    env:
      # The CPU build of torch, which is a fraction of the size.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/dro_gait
      - name: Install as on a robot
        run: |
          apt-get update
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install -y --from-paths src --ignore-src
          source /opt/ros/${{ matrix.distro }}/setup.bash
          src/dro_gait/install.sh
          colcon build --symlink-install --build-base linked/build --install-base linked/install
      # pytest is called directly, since colcon counts a run that collects no test as a pass.
      - name: Test
        run: |
          source install/setup.bash
          cd src/dro_gait
          .robot/bin/python -m pip freeze --all | grep -i '^numpy==' > numpy.txt
          .robot/bin/python -m pip install -c numpy.txt cvxpy distributed
          .robot/bin/python -m pytest test/launch_files
          .robot/bin/python -m pytest --ignore test/launch_files
