"""`facewire adapt`, as users call it."""

import json
import re
import zipfile

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

import edge
from converters.adapters.file import AdapterFile
from converters.rigs.face import frame_face, head_only
from converters.rigs.load import load_rig
from converters.rigs.render import Renderer
from edge.character.document import pack_glb, read_document
from edge.cli import main
from edge.display.settings import DEFAULT_CHARACTER
from edge.tracking import base
from edge.tracking.adapter import Adapter
from edge.tracking.space import EXPRESSIONS, matching
from firmware_bridge.common.channels import ARKIT

SHAPES = ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight", "mouthSmileLeft", "mouthSmileRight", "mouthPucker", "browInnerUp")
NAMES = ("<b>Key 1</b>", *(f"Key {number}" for number in range(2, 8)))


def adapt(*arguments):
    return CliRunner().invoke(main, ["adapt", *map(str, arguments)], catch_exceptions=False)


def answer(path, pattern):
    adapter, expression = Adapter(path), np.zeros(len(EXPRESSIONS), np.float32)
    expression[matching(pattern)] = 1
    return {name: value for name, value in zip(adapter.channels, adapter.apply(expression), strict=True) if value > 0.3}


@pytest.fixture(scope="module")
def renderer():
    return Renderer(head_only(frame_face(load_rig(DEFAULT_CHARACTER)).rig), 256, 256)


@pytest.fixture(scope="module")
def nameless(tmp_path_factory):
    """The default character with seven shapes, under names that say nothing."""
    document, binary = read_document(DEFAULT_CHARACTER)
    for mesh in document["meshes"]:
        old = mesh.get("extras", {}).get("targetNames", [])
        kept = [shape for shape in SHAPES if shape in old]
        mesh["extras"] = {"targetNames": [NAMES[SHAPES.index(shape)] for shape in kept]}
        for primitive in mesh["primitives"]:
            primitive["targets"] = [primitive["targets"][old.index(shape)] for shape in kept]
    path = tmp_path_factory.mktemp("rig") / "nameless.glb"
    path.write_bytes(pack_glb(document, binary))
    return path


@pytest.fixture(scope="module")
def trained(nameless):
    path = nameless.with_suffix(".adapter")
    result = adapt(nameless, "-o", path, "--samples", 600)
    assert result.exit_code == 0, result.output
    return path, result.output


def test_a_rig_with_its_own_names_is_learned(trained, renderer):
    path, output = trained
    assert "Route: training" in output
    assert float(re.search(r"([\d.]+) of that of", output)[1]) < 0.5
    assert float(re.search(r"int8 adds (-?\d+\.\d+)", output)[1]) < 0.005
    assert not Adapter(path).apply(np.zeros(54, np.float32)).any()
    for shape, name in list(zip(SHAPES, NAMES, strict=True))[:3]:
        weights = edge.Tracker(raw=True, adapter=path).track(renderer.draw({shape: 1}), 0).weights
        assert max(weights, key=weights.get) == name


@pytest.mark.parametrize("beside", ["eyeBlinkLeft", "mouthSmile|eyeSquint|cheekSquint", "eyeLookDown"])
def test_a_blink_shuts_the_learned_lid_whatever_else_the_face_does(trained, beside):
    weights = answer(trained[0], f"eyeBlinkLeft|{beside}")
    assert weights["Key 2"] > 0.85 and "Key 3" not in weights


def test_the_report_shows_pictures_and_keeps_names_as_text(trained):
    page = trained[0].with_suffix(".adapter.html").read_text()
    assert "&lt;b&gt;Key 1" in page
    assert "<b>" not in page
    assert page.count("data:image/jpeg") == 32


def test_the_file_holds_no_pickle_and_rebuilds(trained, nameless, tmp_path):
    with zipfile.ZipFile(trained[0]) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "tflite", "npy"}
        assert AdapterFile.read(trained[0]).network.to_tflite() == archive.read("model.tflite")
    assert adapt(nameless, "-o", tmp_path / "again", "--like", trained[0]).exit_code == 0
    assert (tmp_path / "again").read_bytes() == trained[0].read_bytes()


def test_an_adapter_outlives_the_base_it_was_made_with(nameless, renderer, tmp_path, monkeypatch):
    read, random = base.Base.read, np.random.default_rng(0)
    gains, offsets = random.uniform(0.8, 1.2, 54), random.uniform(-0.05, 0.1, 54)
    mixing = np.diag(gains) + random.normal(0, 0.02, (54, 54))

    def read_with_other_weights(self, frame, crop):
        reading = read(self, frame, crop)
        return reading._replace(expression=(reading.expression @ mixing + offsets).astype(np.float32))

    with monkeypatch.context() as patch:
        patch.setattr(base.Base, "read", read_with_other_weights)
        assert adapt(nameless, "-o", tmp_path / "old", "--samples", 600).exit_code == 0
    weights = edge.Tracker(raw=True, adapter=tmp_path / "old").track(renderer.draw({"jawOpen": 1}), 0).weights
    assert weights[NAMES[0]] > 0.6 > 0.3 > weights[NAMES[1]]


def test_a_mapping_needs_no_training(nameless, tmp_path):
    lines = [f'"{name.upper()}" = "{shape}"' for name, shape in zip(NAMES[:6], SHAPES, strict=False)]
    (tmp_path / "map.toml").write_text("\r\n".join(["[channels]", *lines, "key_7 = {browDown = 0.5}"]), "utf-8-sig")
    result = adapt(nameless, "-o", tmp_path / "a", "--mapping", tmp_path / "map.toml", "--samples", 200)
    assert "Route: names" in result.output
    assert answer(tmp_path / "a", "eyeBlinkLeft|browDown") == pytest.approx({"Key 2": 1, "Key 7": 0.5}, abs=0.01)


def test_a_mapping_overrides_training(nameless, tmp_path):
    (tmp_path / "map.toml").write_text('[channels]\n"Key 6" = "tongueOut"\n[rules]\nnever = ["Key 7"]')
    result = adapt(nameless, "-o", tmp_path / "a", "--mapping", tmp_path / "map.toml", "--samples", 300)
    assert "Route: training" in result.output
    assert answer(tmp_path / "a", "tongueOut")["Key 6"] == pytest.approx(1, abs=0.02)
    assert "Key 7" not in answer(tmp_path / "a", "brow")


def test_pictures_from_another_renderer(renderer, tmp_path):
    weights = np.random.default_rng(0).uniform(0.01, 1, (200, 2))
    (tmp_path / "test_images").mkdir()
    rows = {f"{index:05}.png": [f"{value:.6f}" for value in row] for index, row in enumerate(weights)}
    for name, (jaw, blink) in zip(rows, weights, strict=True):
        cv2.imwrite(str(tmp_path / "test_images" / name), renderer.draw({"jawOpen": jaw, "eyeBlinkLeft": blink}))
    (tmp_path / "blendshape_gt.json").write_text(json.dumps(rows))
    (tmp_path / "blendshape_names.txt").write_text("beak\r\n\r\nlid\r\n")
    assert adapt(tmp_path, "-o", tmp_path / "a").exit_code == 0
    frame = edge.Tracker(raw=True, adapter=tmp_path / "a").track(renderer.draw({"jawOpen": 0.9}), 0)
    assert frame.weights["beak"] > 0.6 > 0.35 > frame.weights["lid"]
    (tmp_path / "blendshape_names.txt").write_text("beak")
    assert "2 weights for 1 shapes" in adapt(tmp_path, "-o", tmp_path / "a").output


def test_an_input_is_never_overwritten(nameless):
    before = nameless.read_bytes()
    assert "Cannot write" in adapt(nameless, "-o", nameless).output
    assert nameless.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "pattern", "channel"),
    [
        ("facecap_generic_draco_sparse.glb", "eyeBlinkLeft", "eyeBlink_L"),
        ("facecap_generic_meshopt_ktx2.glb", "jawOpen", "jawOpen"),
        ("facecap_live.fbx", "mouthSmileRight", "mouthSmile_R"),
        ("rocketbox_male03.fbx", "jawOpen", "AK_25_JawOpen"),
        ("godette.vrm", "eyeBlinkLeft", "Blink_L"),
        ("godette_vrm1.vrm", "jawOpen", "aa"),
        ("robot_expressive.glb", "browDown", "Angry"),
    ],
)
def test_standard_rigs_go_by_name(data, tmp_path, name, pattern, channel):
    result = adapt(data / "rigs" / name, "-o", tmp_path / "a", "--samples", 200)
    assert "Route: names" in result.output
    assert "mirror" not in result.output
    assert answer(tmp_path / "a", pattern) == {channel: 1}


@pytest.mark.parametrize(
    ("name", "reason"),
    [("AnimatedMorphSphere.gltf", "No human face"), ("vrm1_isbinary_overrides.vrm", "no morph targets")],
)
def test_files_without_a_face_are_refused(data, tmp_path, name, reason):
    result = adapt(data / "rigs" / name, "-o", tmp_path / "a")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert reason in result.output
    assert not list(tmp_path.iterdir())


def test_teeth_move_with_a_learned_face(data, tmp_path):
    assert "Route: training" in adapt(data / "rigs/valid_asian_m_1.glb", "-o", tmp_path / "a", "--samples", 1200).output
    adapter = Adapter(tmp_path / "a")
    weights = np.array([adapter.apply(row) for row in np.eye(54, dtype=np.float32)])
    teeth = [name for name in adapter.channels if name.startswith("h_teeth.t_") and "MPB" not in name]
    face = [name.replace("h_teeth.t_", "h_expressions.") for name in teeth]
    face, teeth = (weights[:, [adapter.channels.index(name) for name in names]] for names in (face, teeth))
    assert face.any()
    np.testing.assert_array_equal(face, teeth)
    assert set(adapter.channels) & set(ARKIT) == {name for name in ARKIT if name.startswith("eyeLook")}
