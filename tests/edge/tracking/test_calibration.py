import json

import numpy as np
import pytest
from click.testing import CliRunner

from edge import FacewireError, Tracker
from edge.cli import main
from edge.sources.video import Footage
from edge.tracking.calibration import Calibration
from edge.tracking.profile import load_profile, save_profile
from edge.tracking.settings import TrackingSettings
from edge.tracking.space import EXPRESSIONS, matching

VISITOR = {"browDown": 0.4, "eyeSquint": 0.45, "eyeBlink": 0.3, "mouthSmile": 0.1}


def face(**changes):
    expression = np.zeros(len(EXPRESSIONS), np.float32)
    for pattern, value in (VISITOR | changes).items():
        expression[matching(pattern)] = value
    return expression


def hold(calibration, expression, seconds, confident=True, rate=30):
    for _ in range(round(seconds * rate)):
        result = calibration.step(expression, 1 / rate, confident=confident)
    return dict(zip(EXPRESSIONS, result, strict=True))


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_resting_face_reads_as_rest_within_three_seconds(rate):
    assert max(hold(Calibration(), face(), 3, rate=rate).values()) < 0.03


@pytest.mark.parametrize("resting_first", [0, 3])
def test_a_long_smile_is_not_learned_away(resting_first):
    calibration, smile = Calibration(), face(mouthSmile=0.6, mouthUpperUp=0.3)
    if resting_first:
        hold(calibration, face(), resting_first)
    first, last = hold(calibration, smile, 0.1), hold(calibration, smile, 20)
    for name in ("mouthSmileLeft", "mouthUpperUpLeft"):
        assert last[name] == pytest.approx(first[name], abs=0.01) and last[name] > 0.25
    assert max(hold(calibration, face(), 3).values()) < 0.03


def test_doubtful_frames_teach_nothing():
    assert hold(Calibration(), face(), 5, confident=False)["browDownLeft"] > 0.3


def test_a_neutral_learned_from_a_grimace_recovers():
    calibration = Calibration()
    hold(calibration, face(browDown=0, browOuterUp=0.6), 1)
    after = hold(calibration, face(), 60)
    assert after["browDownLeft"] < 0.2
    assert hold(calibration, face(browOuterUp=0.5), 0.1)["browOuterUpLeft"] > 0.35


@pytest.mark.parametrize(("resting", "shut"), [(0.0, 0.9), (0.4, 0.85), (0.1, 0.6)])
def test_narrow_wide_and_glazed_eyes_rest_open_and_close_fully(resting, shut):
    calibration = Calibration()
    for _ in range(4):
        assert hold(calibration, face(eyeBlink=resting), 2)["eyeBlinkLeft"] < 0.05
        closed = hold(calibration, face(eyeBlink=shut), 0.15)
    assert closed["eyeBlinkLeft"] > 0.93


def test_gaze_holds_during_a_blink_but_not_a_wink():
    calibration = Calibration()
    hold(calibration, face(eyeLookOutLeft=0.5), 1)
    blink = hold(calibration, face(eyeBlink=0.9, eyeLookDown=0.7), 0.2)
    assert (blink["eyeLookOutLeft"], blink["eyeLookDownLeft"]) == pytest.approx((0.5, 0))
    assert hold(calibration, face(eyeBlinkLeft=0.9, eyeLookInLeft=0.4), 0.1)["eyeLookInLeft"] == pytest.approx(0.4)


def test_any_input_gives_weights_from_0_to_1():
    calibration = Calibration()
    for expression in np.random.default_rng(0).uniform(-0.1, 1.1, (300, len(EXPRESSIONS))).astype(np.float32) ** 3:
        result = calibration.step(expression, 0.2, confident=True)
        assert result.dtype == np.float32 and result.min() >= 0 and result.max() <= 1


def test_a_recorded_profile_rests_from_the_first_frame(tmp_path, demo_clip):
    arguments = ["profile", "--source", str(demo_clip), "--seconds", "0.3", "-o", str(tmp_path / "me.json")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    seconds, picture = next(iter(Footage(demo_clip)))
    tracker = Tracker(tracking=TrackingSettings(profile=str(tmp_path / "me.json")))
    with_profile, raw = (one.track(picture, seconds).weights for one in (tracker, Tracker(raw=True)))
    names = [name for name in raw if "Look" not in name]
    assert sum(map(with_profile.get, names)) < sum(map(raw.get, names)) / 3


def test_a_moving_face_makes_no_profile(tmp_path, demo_clip):
    result = CliRunner().invoke(main, ["profile", "--source", str(demo_clip), "-o", str(tmp_path / "me.json")])
    assert result.exit_code == 1 and "Hold still" in result.output and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "newer"), ({"neutral": {"jawOpen": 0.1}}, "missing"), ({"neutral": 3}, "Expected")],
)
def test_a_bad_profile_is_refused(tmp_path, change, message):
    save_profile(path := tmp_path / "me.json", face())
    assert load_profile(path) == pytest.approx(face())
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(FacewireError, match=message):
        load_profile(path)


def test_a_turn_of_the_head_forgives_a_drift_of_the_brows_but_not_a_raise():
    calibration, brow = Calibration(), EXPRESSIONS.index("browOuterUpLeft")
    for _ in range(90):
        calibration.step(face(), 1 / 30, confident=True, yaw=0.3)
    drifted, raised = face(browOuterUp=0.2), face(browOuterUp=0.9)
    assert calibration.step(drifted, 1 / 30, confident=True, yaw=0.3)[brow] > 0.15
    assert calibration.step(drifted, 1 / 30, confident=True, yaw=-0.2)[brow] == 0
    assert calibration.step(raised, 1 / 30, confident=True, yaw=-0.2)[brow] > 0.8
    back = [calibration.step(drifted, 1 / 30, confident=True, yaw=0.3)[brow] for _ in range(70)]
    assert back[5] == 0 and back[-1] > 0.12


def test_full_cheeks_are_learned_as_rest_and_can_still_puff():
    calibration = Calibration()
    assert max(hold(calibration, face(cheekPuff=0.35), 3).values()) < 0.03
    assert hold(calibration, face(cheekPuff=0.9), 5)["cheekPuffLeft"] > 0.7
