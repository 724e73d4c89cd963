from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from perception.cameras import Lens
from perception.errors import PerceptionError
from perception.poses import make_pose, turn
from perception.sensor_noise import corrupt


def with_depth(change):
    return lambda frame: replace(frame, depth=change(frame.depth))


def moved_by(shift=(0, 0, 0), degrees=(0, 0, 0)):
    error = make_pose(shift, turn(np.radians(degrees)))
    return lambda frame: replace(frame, world_from_camera=error @ frame.world_from_camera)


def half_size_lens(frame):
    return replace(frame, lens=Lens(*(value / 2 for value in vars(frame.lens).values())))


@pytest.mark.parametrize(
    ("camera", "alter", "message"),
    [
        ("left", with_depth(np.zeros_like), "'left' gives invalid depth: 100% of it is 0"),
        ("left", with_depth(lambda depth: depth * np.nan), "100% of it is NaN"),
        ("left", with_depth(lambda depth: depth + np.inf), "100% of it is infinite"),
        ("front", with_depth(lambda depth: (1000 * depth).astype(np.uint16)), "'front' .* is in millimetres"),
        ("wrist", with_depth(lambda depth: 1000 * depth), "'wrist' .* is in millimetres"),
        ("front", with_depth(lambda depth: depth / 1000), "divided by 1000 twice"),
        ("front", with_depth(lambda depth: depth[::2, ::2]), "different sizes"),
        ("right", lambda frame: replace(frame, world_from_camera=frame.world_from_camera * 2), "not a rotation"),
        ("right", moved_by(shift=(0, 0, 0.015)), "'right' has a wrong calibration"),
        ("right", moved_by(shift=(0, 0, 0.5)), "'right' has a wrong calibration"),
        ("front", moved_by(degrees=(2, 0, 0)), "'front' has a wrong calibration"),
        ("left", moved_by(shift=(0.03, 0, 0)), "camera 'left' has a wrong calibration"),
        ("front", moved_by(degrees=(0, 0, 6)), "camera 'front' has a wrong calibration"),
        ("wrist", moved_by(shift=(0.03, 0.02, 0)), "camera 'wrist' has a wrong calibration"),
        ("left", half_size_lens, "'left' has a wrong calibration"),
    ],
)
def test_a_faulty_camera_is_named_with_its_fault(stage, camera, alter, message):
    with pytest.raises(PerceptionError, match=message):
        stage.sight(alter={camera: alter}).scene()


def test_a_lone_camera_is_checked_against_the_arm(stage):
    stage.cameras = [camera for camera in stage.cameras if camera.name == "left"]
    with pytest.raises(PerceptionError, match="sees nothing where the arm is"):
        stage.sight(alter={"left": moved_by(shift=(0.1, 0.15, 0))}).scene()


def test_a_wrong_table_height_is_not_blamed_on_a_camera(stage):
    stage.workspace = replace(stage.workspace, table_height=stage.workspace.table_height - 0.03)
    with pytest.raises(PerceptionError, match=r"cameras see the table \+30 mm"):
        stage.sight().scene()


def test_patches_of_invalid_depth_and_a_usual_calibration_error_do_no_harm(stage):
    def spoil(depth):
        blocks = np.random.default_rng(0).choice([0, np.nan, np.inf, -np.inf, *[1] * 12], np.array(depth.shape) // 8)
        return np.where((fill := np.kron(blocks, np.ones((8, 8)))) == 1, depth, fill).astype(np.float32)

    alter = {
        "front": with_depth(spoil),
        "left": moved_by((0.002, 0, 0.001), (0, 0, 0.3)),
        "wrist": with_depth(np.zeros_like),
    }
    scene = stage.sight(alter=alter).scene()
    assert all(body.sure and stage.miss(scene, name) < 0.008 for name, body in scene.bodies.items())


@pytest.mark.parametrize("camera", ["wrist", "left"])
def test_a_camera_that_reads_no_depth_on_outlines_is_not_taken_to_see_through_them(stage, camera):
    ragged = with_depth(lambda depth: np.where(maximum_filter(depth, 5) > depth + 0.03, 0, depth))
    assert stage.sight(only=["basket_1"], alter={camera: ragged}).scene().bodies["basket_1"].sure


@pytest.mark.parametrize(("metres", "spread"), [(0.3, 0.0007), (1, 0.0025), (2, 0.0085)])
def test_simulated_depth_noise_grows_with_distance(metres, spread):
    wall = np.zeros((200, 200, 3), np.uint8), np.full((200, 200), metres, np.float32)
    _, depth = corrupt(*wall, 300, np.random.default_rng(0))
    assert (depth == 0).mean() == pytest.approx(0.01, abs=0.003)
    assert depth[depth > 0].std() == pytest.approx(spread, rel=0.15)
