import sys
from glob import glob
from pathlib import Path

from setuptools import find_packages, setup

# install.sh puts the libraries in this environment. setuptools starts each executable with
# sys.executable, so they all run there, even after a plain `colcon build` by the system's Python.
ROBOT_PYTHON = Path(__file__).resolve().parent / ".robot" / "bin" / "python"
if ROBOT_PYTHON.exists():
    sys.executable = str(ROBOT_PYTHON)

setup(
    name="dro_gait",
    version="0.2.0",
    description="Distributionally robust gait selection for legged robots",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["dro_gait", "dro_gait.*"]),
    package_data={"dro_gait": ["py.typed", "example/*", "report/assets/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/dro_gait"]),
        ("share/dro_gait", ["package.xml"]),
        ("share/dro_gait/config", glob("config/*.yaml")),
        ("share/dro_gait/config/robots", glob("config/robots/*.yaml")),
        ("share/dro_gait/launch", glob("launch/*.launch.py")),
    ],
    install_requires=[
        "Jinja2>=3.0",
        "mcap>=1.1",
        "numpy>=1.21",
        "Pillow>=9.1",
        "POT>=0.9.4",
        "pyarrow>=14",
        "PyYAML>=5.4",
        "rosbags>=0.11",
        "scipy>=1.8",
        "torch>=2.2",
        "tqdm>=4.57",
        "zstandard>=0.19",
    ],
    extras_require={
        "camera": ["huggingface_hub>=0.20", "safetensors>=0.4"],
        "dask": ["distributed>=2024.1"],
        "test": ["pytest>=7"],
    },
    entry_points={
        "console_scripts": [
            "dro-gait = dro_gait.cli.main:run",
            "logger_node = dro_gait.nodes.main:logger",
            "selector_node = dro_gait.nodes.main:selector",
            "simulator_node = dro_gait.nodes.main:simulator",
            "terrain_node = dro_gait.nodes.main:terrain",
            "trainer_node = dro_gait.nodes.main:trainer",
        ]
    },
    zip_safe=False,
)
