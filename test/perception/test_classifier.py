"""All of these run the real backbone."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from PIL import Image, ImageDraw
from textures import CLASSES, frame, model, texture

from benchmarks.sensors import image_message
from benchmarks.walker import START, Sent, record
from dro_gait import Settings
from dro_gait.cli.terrain import DEFAULT_BACKBONE
from dro_gait.errors import DroGaitError
from dro_gait.perception.backbone import Backbone, pretrained_weights
from dro_gait.perception.camera import CameraReader
from dro_gait.perception.classifier import TerrainClassifier
from dro_gait.storage.examples import read_examples


@pytest.fixture(scope="module")
def classifier():
    return TerrainClassifier.load(model())


def save_photos(folder, names=CLASSES, count=2):
    for name in names:
        (folder / name).mkdir(parents=True)
        for seed in range(count):
            texture(name, seed).save(folder / name / f"{seed}.png")
    return folder


@pytest.mark.slow
def test_the_features_are_those_of_transformers():
    from transformers import AutoModel

    reference = AutoModel.from_pretrained(DEFAULT_BACKBONE).eval()
    image = texture("gravel", 0, (168, 112))
    pixels = (np.array(image) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        inputs = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
        layers = reference(inputs, output_hidden_states=True).hidden_states
    normed = [torch.nn.functional.layer_norm(layers[k][0, 1:], (384,)) for k in (3, 6, 12)]
    expected, weights = torch.cat(normed, 1).view(8, 12, -1), pretrained_weights(DEFAULT_BACKBONE)
    for precision, error in ((torch.float32, 0.005), (torch.float16, 0.01), (torch.bfloat16, 0.06)):
        features = torch.tensor(Backbone(weights, "cpu", precision).features(image))
        assert (features - expected).norm() / expected.norm() < error


@pytest.mark.slow
def test_every_tensor_follows_the_device():
    backbone = Backbone(pretrained_weights(DEFAULT_BACKBONE), "meta")
    features = backbone.forward(torch.zeros((28, 42, 3), dtype=torch.uint8))
    assert (features.device.type, features.shape) == ("meta", (2, 3, 1152))
    assert backbone.precision == torch.float16


def test_new_photos_and_a_border_between_two_grounds_get_their_fractions(classifier):
    for position, name in enumerate(CLASSES):
        assert classifier.fractions(texture(name, 10))[position] > 0.85
    mixed = texture("sand", 11)
    mixed.paste(texture("gravel", 12).crop((0, 0, 64, 144)))
    np.testing.assert_allclose(classifier.fractions(mixed), (1 / 3, 0, 2 / 3), atol=0.15)


def test_what_resembles_no_class_is_unknown(classifier):
    pen = ImageDraw.Draw(tiles := Image.new("RGB", (192, 144), "green"))
    for x in range(0, 192, 24):
        pen.line((x, 0, x, 144), "white", 3), pen.line((0, x, 192, x), "white", 3)
    assert classifier.fractions(tiles).sum() < 0.1
    for blinded in ("black", "white"):
        assert not classifier.fractions(Image.new("RGB", (192, 144), blinded)).any()


def test_the_camera_reads_its_region_in_the_order_of_terrains_and_draws_it():
    reader = CameraReader(Settings(terrains=("Sand", "gravel"), camera_model=str(model())))
    sand, mud = (reader.read(image_message(frame(name, 20))) for name in ("sand", "mud"))
    assert sand.fractions == pytest.approx([1, 0], abs=0.15)
    assert sum(mud.fractions) < 0.1
    overlay, plain = np.array(reader.overlay(sand), int), np.array(sand.image, int)
    assert (overlay[:144, 150:] == plain[:144, 150:]).all()
    red, green, _ = (overlay - plain)[144:, 96:288].mean((0, 1))
    assert red > 20 > -20 > green
    with pytest.raises(
        DroGaitError, match=r"no class 'rock': set `terrains` to \[gravel, mud, sand"
    ):
        CameraReader(Settings(camera_model=str(model())))


@pytest.mark.slow
def test_fit_on_photos_and_a_bag_then_classify_with_nothing_but_the_file(run, tmp_path):
    examples = save_photos(tmp_path / "examples", ("gravel", "sand"), 5)
    (examples / "mud").mkdir()
    frames = (
        image_message(frame("mud", seed), START + seed, compressed=True) for seed in range(20)
    )
    record(examples / "mud" / "walk", (Sent(START + i, "cam", m) for i, m in enumerate(frames)))
    status, out, _ = run("terrain", "fit", examples, "-o", "ground.npz")
    assert status == 0
    assert [line.split("   ")[-1].strip() for line in out.splitlines()[3:6]] == [
        "5 of 5",
        "15 of 15",
        "5 of 5",
    ]
    settings = Settings.parse(yaml.safe_load(out.rpartition("file:")[2]))
    assert settings.terrains == CLASSES
    assert 0 < settings.perception_radius < 0.2

    texture("mud", 30).save("a, b.jpg", quality=95)
    script = (
        "import sys; sys.modules.update(huggingface_hub=None, safetensors=None, transformers=None);"
        "from dro_gait.cli.main import main; sys.exit(main())"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "terrain",
        "classify",
        settings.camera_model,
        "a, b.jpg",
    ]
    (row,) = csv.DictReader(io.StringIO(subprocess.check_output(command, text=True)))
    assert (list(row), row["image"]) == (["image", *CLASSES], "a, b.jpg")
    assert float(row["mud"]) > 0.85


def test_litter_and_copies_among_the_photos_are_left_out(tmp_path):
    save_photos(tmp_path)
    (tmp_path / "__MACOSX").mkdir()
    for name in ("._0.png", "Thumbs.db", "notes.txt", "metadata.json"):
        (tmp_path / "sand" / name).write_text("x")
    texture("sand", 0).save(tmp_path / "sand" / "0 (copy).PNG")
    (tmp_path / "sand" / "monday").mkdir()
    texture("sand", 5).convert("RGBA").save(tmp_path / "sand" / "monday" / "1.webp")
    counts = {name: len(each) for name, each in read_examples(tmp_path, Settings()).items()}
    assert counts == {"gravel": 2, "mud": 2, "sand": 3}


@pytest.mark.parametrize(
    ("spoil", "arguments", "cause"),
    [
        (lambda: None, ["fit", "in/sand", "-o", "m.npz"], "must hold 2 to 12 folders"),
        (lambda: None, ["fit", "in", "-o", "walks.db"], "needs a name that ends in .npz"),
        (lambda: Path("in/mud/0.png").unlink(), [], "mud needs two or more"),
        (lambda: Path("in/mud/a.heic").write_text("x"), [], "a.heic cannot be read as a photo"),
        (lambda: texture("mud", 0).save("in/sand/x.png"), [], "also an example of mud"),
        (lambda: None, ["fit", "in", "-o", "m.npz", "--backbone", "in"], "config.json: No such"),
        (lambda: None, ["classify", "in/mud/0.png", "in/mud/0.png"], "not a whole terrain model"),
        (lambda: np.savez("p.npz", a=1), ["classify", "p.npz", "x"], "not a whole terrain model"),
    ],
)
def test_a_mistake_gets_one_line(run, tmp_path, spoil, arguments, cause):
    save_photos(tmp_path / "in")
    spoil()
    status, out, error = run("terrain", *(arguments or ["fit", "in", "-o", "m.npz"]))
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert cause in error
