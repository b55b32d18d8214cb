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
      PIP_BREAK_SYSTEM_PACKAGES: "1"
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/dro_gait
      - name: Install dependencies
        run: |
          apt-get update
          apt-get install -y python3-pip
          rosdep update --rosdistro ${{ matrix.distro }}
          rosdep install -y --from-paths src --ignore-src
          pip install torch --index-url https://download.pytorch.org/whl/cpu
          # ROS is built against NumPy 1.
          pip install "numpy<2" cvxpy distributed "matplotlib>=3.6" mcap POT pyarrow rosbags tqdm
      - name: Build and test
        run: |
          source /opt/ros/${{ matrix.distro }}/setup.bash
          colcon build --base-paths src --symlink-install --build-base b2 --install-base i2
          colcon build --base-paths src
          colcon test --base-paths src --event-handlers console_direct+ --return-code-on-test-failure
