import copy
import csv
import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner

from converters.base import camera, export, shards
from converters.base.batches import Batches
from converters.base.decoys import find_decoys
from converters.base.dice import Dice
from converters.base.echoes import Echoes
from converters.base.expressions import draw_expressions
from converters.base.fit import PEER_POINTS, fit, matching_vertices
from converters.base.fused import norm_and_clamp
from converters.base.grafts import graft_eyes
from converters.base.label import label_photos, label_renders, list_photos
from converters.base.modelled_heads import pack_modelled
from converters.base.morphable import LEVEL, Morphable, blend, pivot_and_size, project
from converters.base.networks import base_network, detector_network
from converters.base.pack import SPOTTED, pack_photos
from converters.base.peer import Peer, PeerFace
from converters.base.raster import cover
from converters.base.reconstruction import WEIGHTS
from converters.base.render import render_shards
from converters.base.samples import Samples
from converters.base.scores import reconcile
from converters.base.steps import base_steps
from converters.base.styles import pack_vitruvian, styles
from converters.base.train import train
from converters.base.views import grid_of, look_up
from converters.base.workshop import Workshop
from edge import FacewireError
from edge.cli import main
from edge.tracking.base import Base
from edge.tracking.crop import Crop, cut, prepare
from edge.tracking.follower import Follower
from edge.tracking.model import SHIPPED, Model
from edge.tracking.space import EXPRESSIONS, TO_ARKIT, matching
from firmware_bridge.common.channels import ARKIT


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def model(data):
    return Morphable(data)


class ShippedLabeller:
    """Stands in for the peer, which tests do not install: the shipped tracker poses the 3DMM's points."""

    def __init__(self, model, data):
        pivot, size = pivot_and_size(model.neutral[None, model.landmarks])
        self._points = (model.neutral[None, matching_vertices(model, data)] - pivot) / size

    def track(self, picture):
        if not (face := Follower(raw=True).observe(picture, 0)):
            return None
        x, y, size, roll = face.reading.place
        pose, place = torch.tensor([[face.reading.yaw, face.reading.pitch]]), torch.tensor([[x, y, size / 2, roll]])
        landmarks = np.zeros((478, 3), np.float32)
        landmarks[PEER_POINTS] = project(self._points, pose, place)[0].numpy() * (1, 1, -size / 17.6)
        return PeerFace(face.expression @ TO_ARKIT, landmarks, np.eye(3))


@pytest.fixture(scope="module")
def work(tmp_path_factory, data, model):
    work, random = tmp_path_factory.mktemp("work"), np.random.default_rng(0)
    photos = list(list_photos(data / "train/fairface.zip").values())[:120]
    scenes = [
        cv2.imencode(".png", cv2.resize(random.integers(0, 256, (6, 6, 3), np.uint8), (99, 99)))[1] for _ in range(9)
    ]
    for kind, files in (("photos", [read() for read in photos]), ("scenes", scenes)):
        (source := work / "sources" / kind).mkdir(parents=True)
        for index, content in enumerate(files):
            (source / f"{index}.JPG").write_bytes(bytes(content))
        label_photos(source, work / "labels" / kind, ShippedLabeller(model, data))
        pack_photos(source, work / "labels" / kind, work / kind / "set", faces=kind == "photos")
    pack_modelled(data, work / "makehuman")
    return work


@pytest.fixture(scope="module")
def workshop(work, data):
    return Workshop(work, data)


@pytest.fixture(scope="module")
def batches(workshop):
    torch.manual_seed(0)
    renders, photos = workshop.renderer.render(96), workshop.photos.samples
    return Batches(photos, graft_eyes(photos, 32), renders, workshop.scenes, find_decoys(workshop.scenes))


def test_the_nearer_triangle_wins_and_corners_are_shared_out():
    corners = np.array([[-1.0, -1], [-1, 1], [1, -1]], np.float32)
    points = np.vstack([np.c_[corners * 3 + 1, np.zeros(3)], np.c_[corners, np.ones(3)]]).astype(np.float32)
    triangles = np.array([[3, 4, 5], [0, 1, 2]], np.uint32)
    seen = cover(points, triangles, 8)
    first, second, third = np.moveaxis(points[triangles[seen.triangle], :2], 2, 0)
    shown = first + (second - first) * seen.shares[..., :1] + (third - first) * seen.shares[..., 1:]
    assert shown == pytest.approx(grid_of(torch.eye(4)[2:3], 8, 8)[0].numpy(), abs=1e-4)
    assert (seen.depth[1, 1], seen.depth[6, 6]) == pytest.approx((1, 0), abs=1e-3)
    assert (cover(points, np.array([[3, 5, 4]], np.uint32), 8).triangle < 0).all()


@pytest.mark.parametrize("relu", [True, False])
@pytest.mark.parametrize("shape", [(8, 48, 4, 4), (7, 5, 3, 1)])
def test_the_fused_norm_agrees_with_pytorch(shape, relu):
    x, slope = (torch.randn(shape) * 3 + 1).bfloat16().requires_grad_(), torch.randn(shape).bfloat16()
    ours = torch.nn.BatchNorm2d(shape[1])
    torch.nn.init.uniform_(ours.weight, 1, 4)
    theirs = copy.deepcopy(ours)
    got, expected = norm_and_clamp(x, ours, relu=relu), theirs(x.float())
    expected = torch.nn.functional.relu6(expected) if relu else expected
    pairs = zip(
        (got, ours.running_mean, *torch.autograd.grad(got, [x, *ours.parameters()], slope)),
        (expected, theirs.running_mean, *torch.autograd.grad(expected, [x, *theirs.parameters()], slope.float())),
        strict=True,
    )
    for one, other in pairs:
        assert torch.allclose(one.float(), other.float(), rtol=0.01, atol=0.01)


def test_another_makers_shapes_land_on_the_same_part_of_the_face(work, model):
    human = shards.load(work / "makehuman")
    own, borrowed = styles(model, [human | {"triangles": human["triangles"][human["triangle_part"] == 0]}])
    likeness = torch.cosine_similarity(*(style[:, model.parts["face"]].flatten(1) for style in (own, borrowed)))
    for name in ("mouthSmileLeft", "browInnerUpRight", "mouthLowerDownLeft", "mouthUpperUpRight", "mouthLeft"):
        assert 0.5 < likeness[EXPRESSIONS.index(name)] < 0.98, name
    assert torch.equal(own[matching("eye|jaw")], borrowed[matching("eye|jaw")])


def test_decoys_are_the_pieces_that_pass_for_faces(workshop):
    assert len(find_decoys(workshop.photos.samples.image[:10])) > 10 > len(find_decoys(workshop.scenes[:3] * 0))


def test_a_folder_that_is_not_vitruvian_is_refused(tmp_path):
    with pytest.raises(FacewireError, match="CharMorph-Vitruvian"):
        pack_vitruvian(tmp_path, tmp_path / "packed")


def test_spotted_photos_are_labelled_whatever_their_name(data, model, tmp_path):
    photos = list_photos(data / "train/fairface.zip")
    spotted = next(row for row in csv.DictReader(SPOTTED.read_text().splitlines()) if row["file"] in photos)
    (source := tmp_path / "photos").mkdir()
    for name, file in (("a.jpg", spotted["file"]), ("b.jpg", next(iter(photos)))):
        (source / name).write_bytes(photos[file]())
    label_photos(source, tmp_path / "labels", ShippedLabeller(model, data))
    pack_photos(source, tmp_path / "labels", tmp_path / "packed", faces=True)
    weights = shards.load(tmp_path / "packed")["weights"][:, ARKIT.index(spotted["channel"])]
    assert weights[0] == 1 and weights[1] < 0.2


def test_the_peer_has_a_say_only_in_photo_like_renders_and_never_in_blinks(workshop, model, data, tmp_path):
    render_shards(workshop.renderer, tmp_path / "rendered", 64)
    label_renders(tmp_path / "rendered", tmp_path / "reread", ShippedLabeller(model, data))
    renders = Samples.from_arrays(shards.load(tmp_path / "rendered"))
    exact = renders.expression.clone()
    reconcile(renders, shards.load(tmp_path / "reread"))
    changed = renders.expression != exact
    assert changed[renders.photo_like].any(1).float().mean() > 0.5 and not changed[~renders.photo_like].any()
    assert not changed[:, matching("eyeBlink|tongueOut|cheekPuff|noseSneer")].any()


@pytest.mark.parametrize("loss", list(WEIGHTS))
def test_each_unlabelled_loss_pulls_a_misplaced_face_back(workshop, batches, loss, monkeypatch):
    small = transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 32], depths=[1, 1])
    monkeypatch.setattr(transformers.ResNetModel, "from_pretrained", lambda _: transformers.ResNetModel(small))
    photos, reconstruction = batches.photos(24), workshop.reconstruction([loss])
    shift = torch.zeros(4, requires_grad=True)
    read = {
        "expression": photos.expression,
        "identity": photos.identity,
        "pose": photos.pose + torch.tensor([0, LEVEL]),
    }
    slopes = [
        torch.autograd.grad(reconstruction(read | {"place": photos.place + shift + error}, photos)[loss], shift)[0][1]
        for error in torch.tensor([[0, -0.06, 0, 0], [0, 0.06, 0, 0]])
    ]
    assert slopes[0] < 0 < slopes[1]


def test_unlabelled_losses_join_the_supervised_ones(workshop, batches):
    network = base_network()
    with base_steps(network, batches, workshop.reconstruction(["landmark", "pixel"])) as step:
        losses = step()
    losses["pixel"].backward()
    assert {"expression", "landmark", "pixel"} < set(losses) and network.heads.weight.grad.abs().sum() > 0


def test_training_sees_the_pixels_that_the_device_does():
    picture = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8), (0, 0), 1.5)
    grid = grid_of(torch.tensor([[0.1, -0.05, 0.7, 0.3]]), 128, 128)
    trained = camera.prepare(look_up(torch.tensor(picture).permute(2, 0, 1)[None].float(), grid))
    difference = trained[0].permute(1, 2, 0).numpy() - prepare(cut(picture, Crop(110, 95, 140, 0.3)))
    assert np.abs(difference).mean() < 1.2


def test_the_fit_recovers_a_known_pose(model, data):
    dice, vertices = Dice(40), matching_vertices(model, data)
    heads = model.neutral + blend(dice.normal(1, 40), model.identity)
    pivot, size = pivot_and_size(heads[:, model.landmarks])
    pose, place = dice.normal(0.3, 2), torch.tensor([0, 0, 0.8, 0]) + dice.normal(0.1, 4)
    seen = project((heads[:, vertices] - pivot) / size, pose, place)
    depth = -seen[..., 2:] * place[:, 2, None, None] / 17.6
    fitted = fit(model, vertices, torch.cat([(seen[..., :2] + 1) / 2, depth], 2))
    assert (fitted.pose - pose).abs().mean() < 0.03 and (fitted.place - place).abs().mean() < 0.01


def test_drawn_expressions_are_possible_and_reach_every_channel():
    weights = draw_expressions(dice := Dice(4000), dice.chance(1, 1), mixed=0.2)
    named = dict(zip(EXPRESSIONS, weights.T, strict=True))
    assert weights.min() == 0 and weights.max() == 1 and weights.amax(0).min() > 0.6
    assert (named["mouthClose"] <= named["jawOpen"]).all() and not (named["mouthLeft"] * named["mouthRight"]).any()
    assert (named["jawOpen"][named["tongueOut"] > 0] > 0).all()


@pytest.mark.parametrize("echoed", [False, True])
def test_the_labels_of_a_batch_match_its_pictures(batches, echoed):
    """Through rendering, grafting, cropping, shifting and mirroring, as read by the shipped model."""
    with ThreadPoolExecutor(1) as maker:
        batch = Echoes(batches, 300, maker).draw() if echoed else batches.draw(300)
    base = Model((SHIPPED / "base.tflite").read_bytes())
    results = [base.run(picture.permute(1, 2, 0).numpy()) for picture in batch.inputs]
    read = {name: np.array([result[name].ravel() for result in results]) for name in results[0]}
    faces, known = batch.faces, (batch.faces.shape_trust[:, 0] > 0).numpy()
    pairs = [("pose", 0), ("pose", 1), *(("place", axis) for axis in range(4))]
    for name, column in pairs + [("expression", index) for index in matching("eyeBlink|jawOpen")]:
        labels = getattr(faces, name)[known, column]
        assert np.corrcoef(read[name][: len(faces)][known, column], labels)[0, 1] > 0.7, (name, column)
    assert np.median(read["presence"][len(faces) :]) < 0 < np.median(read["presence"][: len(faces)])


@pytest.mark.parametrize(("make", "shape"), [(base_network, (128, 128)), (detector_network, (192, 256))])
def test_the_written_model_computes_what_pytorch_does(make, shape):
    network, inputs = make(), torch.randn(6, 3, *shape) * 30
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1.0
        network(inputs)
        expected = network.eval()(inputs[:1])
    got = Model(network.to_graph().to_tflite()).run(inputs[0].permute(1, 2, 0).numpy())
    for name, values in expected.items():
        assert got[name] == pytest.approx(values.flatten().numpy(), abs=2e-3)


def test_training_lowers_the_loss_and_resumes(tmp_path):
    network, inputs, losses = detector_network(), torch.randn(2, 3, 32, 32) * 30, []

    def step():
        losses.append((network(inputs)["box"] - 1).square().mean())
        return {"box": losses[-1]}

    train(network, step, tmp_path / "net.pt", 30, 0.05, itertools.count().__next__)
    batches = len(losses)
    assert batches % 30 == 0 and losses[-1] < losses[0] / 2
    network = detector_network()
    train(network, step, tmp_path / "net.pt", 35, 0.05, itertools.count().__next__)
    assert len(losses) == batches // 30 * 35 and losses[batches] < losses[0] / 2


def test_every_step_runs_from_the_command_line(work, data, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["base", "--work", str(work), "--data", str(data), *arguments])

    assert "facewire base train" in run("quantize", "--count", "16").output
    for step in (
        "render --count 7",
        "train base --minutes 0.01",
        "train detector --minutes 0.01",
        "quantize --count 16",
    ):
        assert run(*step.split()).exit_code == 0, step
    assert Base((work / "base-int8.tflite").read_bytes()).read(
        np.zeros((9, 9, 3), np.uint8), Crop(4, 4, 8, 0)
    ).landmarks.shape == (68, 2)

    # The shipped model stands in for an int8 model that strays from its float original.
    (work / "base-int8.tflite").write_bytes((SHIPPED / "base.tflite").read_bytes())
    refused = run("export", "--count", "16", "-o", str(tmp_path))
    assert refused.exit_code == 1 and "Nothing exported" in refused.output and not any(tmp_path.iterdir())
    (work / "base-float.tflite").write_bytes((SHIPPED / "base.tflite").read_bytes())
    assert run("export", "--count", "16", "-o", str(tmp_path)).exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["base.tflite", "detector.tflite"]


def test_a_capped_peak_is_caught_though_the_mean_error_is_small():
    class Capped:
        def __init__(self, cap):
            self.cap = cap

        def run(self, sample):
            return {"expression": np.minimum(sample, self.cap)}

    samples = np.eye(len(EXPRESSIONS))
    loss = export.measure_loss(Capped(1), Capped(0.9), samples, samples[:0])
    assert loss.mean_error < export.MOST_MEAN_ERROR and loss.peak_loss == pytest.approx(0.1)


def test_finished_shards_are_not_made_again(tmp_path):
    made = []
    for count in (5, 8):
        shards.fill(tmp_path, count, 2, lambda items: made.append(items.start) or {"item": np.array(items)})
    assert made == [0, 2, 4, 4, 6] and shards.load(tmp_path)["item"].tolist() == list(range(8))


def test_the_peer_never_starts_with_a_network(data, monkeypatch):
    monkeypatch.setattr("socket.if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(FacewireError, match="unshare"):
        Peer(data, video=False)


def test_tracking_needs_neither_pytorch_nor_the_peer():
    code = "import edge, sys; edge.Tracker(); sys.exit(any(name in sys.modules for name in ('torch', 'mediapipe')))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
