"""Renders the README's animation: the example policy walks from sand onto gravel.

Run it in .sim. With no GPU, Gazebo needs Mesa's software EGL (libegl1 and libgl1-mesa-dri).
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from dro_gait import Policy, Settings
from dro_gait.cli.simulation_text import terrain_text
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.sim.course import GROUNDS
from dro_gait.sim.gaits import SAFE_GAIT
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.pilots import Served
from dro_gait.sim.robot import PERCEPTION, Robot, parameters_of
from dro_gait.sim.scene import Scene

FIRST, LAST = 1.7, 4.3
CAMERA = """
<plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors">
  <render_engine>ogre2</render_engine></plugin>
<model name="camera"><static>true</static><pose>3.0 -2.5 0.85 0 0.27 1.5708</pose><link name="link">
  <sensor name="camera" type="camera"><update_rate>10</update_rate><topic>camera</topic>
    <camera><horizontal_fov>1.15</horizontal_fov>
      <image><width>800</width><height>240</height><anti_aliasing>4</anti_aliasing></image>
      <save enabled="true"><path>{folder}</path></save></camera></sensor></link></model>"""


def film(output: Path) -> None:
    """Walks past a fixed camera, and saves the captioned frames as an animation."""
    bindings()
    from gz.msgs.image_pb2 import Image as Frame
    from gz.transport import Node

    course, captions = Scene(("sand", "gravel")).course(), []
    settings = Settings.parse(parameters_of(course.shift))
    pilot = Served(Policy.load(EXAMPLE_POLICY)).pilot(settings)
    with tempfile.TemporaryDirectory() as folder:
        viewer = Node()  # A camera renders only while it has a subscriber.
        viewer.subscribe(Frame, "/camera", lambda _: None)
        with closing(
            Robot(course, SAFE_GAIT, settings, scenery=CAMERA.format(folder=folder))
        ) as robot:
            while robot.x < LAST:
                robot.switch(pilot.choose(course.view(robot.x).tolist(), robot.time))
                robot.walk(PERCEPTION)
                ground = terrain_text(dict(zip(GROUNDS, course.view(robot.x), strict=True)))
                captions += [(robot.gait, ground)] * (robot.x > FIRST)
        files = sorted(
            Path(folder).glob("*.png"), key=lambda file: int(file.stem.rpartition("_")[2])
        )
        frames = [Image.open(file).convert("RGB") for file in files[-len(captions) :]]
    for frame, (gait, ground) in zip(frames, captions, strict=True):
        pen = ImageDraw.Draw(frame)
        pen.text((14, 8), gait, "black", ImageFont.load_default(22))
        pen.text((130, 13), ground, "black", ImageFont.load_default(16))
    frames[0].save(
        output, save_all=True, append_images=frames[1:], duration=100, loop=0, quality=70
    )


if __name__ == "__main__":
    film(Path(sys.argv[1]))
