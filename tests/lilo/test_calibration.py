from dataclasses import astuple

import cv2
import numpy as np
import pytest

from lilo.errors import InputError
from lilo.rigs.calibrating import calibrate, write_board
from lilo.rigs.mounts import calibration_path, read_mounts, true_mount, write_mount
from lilo.rigs.robot_file import read_robot
from perception.cameras import Lens
from perception.poses import angle_between, distance_between, invert, make_pose, turn
from robots.calibration.board import Board, Sighting
from robots.calibration.hand_eye import solve
from robots.cameras.mounted import Mount, Shot

LENS, DISTORTION = Lens(610, 605, 325, 236), [-0.2, 0.08, 0.001, -0.001, 0]
CAMERA = make_pose((0.01, 0.06, -0.09), turn([0.2, 0, 3]))


@pytest.mark.parametrize("name", ["left", "wrist"])
def test_a_simulated_camera_is_recovered_within_2_mm_and_a_third_of_a_degree(robot_file, name):
    setup = read_robot(path := robot_file())
    outcome = calibrate(path, name, Board(), views=20)
    poses = true_mount(setup, setup.cameras[name]).pose, read_mounts(path, setup)[name].pose
    assert 0 < distance_between(*poses) < 0.002
    assert np.degrees(angle_between(*poses)) < 0.3
    assert outcome.off_truth[0] == pytest.approx(distance_between(*poses), abs=1e-5)


def views(turning, count=25):
    """A wrist camera's sightings of a board, with noise of 0.2 px."""
    rng, points = np.random.default_rng(0), np.mgrid[:6, :4, :1].reshape(3, -1).T * 0.035
    grippers = make_pose(rng.uniform(-0.06, 0.06, (count, 3)), turn(rng.uniform(-1, 1, (count, 3)) * turning))
    seen = invert(CAMERA) @ np.linalg.inv(grippers) @ make_pose((-0.09, -0.05, 0.3))
    lens = LENS.matrix, np.array(DISTORTION)
    pixels = [cv2.projectPoints(points, cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3], *lens)[0][:, 0] for pose in seen]
    return grippers, [Sighting(points, each + rng.normal(0, 0.2, each.shape)) for each in pixels]


def shot(lens):
    return Shot(np.zeros((480, 640, 3), np.uint8), None, lens, 0, DISTORTION if lens else ())


def test_a_plain_cameras_lens_is_found_too_and_the_stated_error_is_fair():
    found = solve(*views([0.3, 0.3, 0.6]), shot(None), on_wrist=True)
    assert astuple(found.mount.lens) == pytest.approx(astuple(LENS), abs=2)
    assert found.reprojection == pytest.approx(0.2 * np.sqrt(2), rel=0.15)
    assert distance_between(found.mount.pose, CAMERA) < 3 * found.position_error < 0.003
    assert angle_between(found.mount.pose, CAMERA) < 3 * found.rotation_error < np.radians(0.6)


def test_views_that_cannot_fix_the_camera_show_in_the_error():
    assert solve(*views([0.0005, 0.0005, 0.6]), shot(LENS), on_wrist=True).position_error > 0.005
    assert solve(*views([0.3, 0.3, 0.6], count=10), shot(LENS), on_wrist=False).reprojection > 2


def test_a_wrong_square_size_is_refused_and_nothing_is_saved(robot_file, monkeypatch):
    monkeypatch.setattr(Board, "pixels_per_metre", property(lambda board: 160 / (1.05 * board.square)))
    with pytest.raises(InputError, match=r"seem to be 3[67]\.\d mm, and not 35"):
        calibrate(path := robot_file(), "wrist", Board(), views=12)
    assert not calibration_path(path).exists()


def test_a_calibration_is_not_used_for_another_camera(robot_file):
    camera = {"kind": "usb", "device": "/dev/v4l/by-id/one"}
    setup = read_robot(path := robot_file("piper", address="can0", cameras={"front": camera}))
    write_mount(path, "front", setup.cameras["front"], Mount(CAMERA, False, LENS, DISTORTION))
    mount = read_mounts(path, setup)["front"]
    assert (mount.pose, mount.lens, mount.distortion) == (pytest.approx(CAMERA, abs=1e-5), LENS, DISTORTION)
    for change in ({"device": "/dev/v4l/by-id/two"}, {"size": [320, 240]}, {"on_wrist": True}):
        robot_file("piper", address="can0", cameras={"front": camera | change})
        assert not read_mounts(path, read_robot(path))


def test_the_board_prints_at_its_true_size(tmp_path):
    write_board(tmp_path / "board.pdf", Board())
    box = (tmp_path / "board.pdf").read_bytes().split(b"/MediaBox [")[1].split(b"]")[0]
    assert np.array(box.split(), float)[2:] / 72 * 25.4 == pytest.approx([7.5 * 35, 5.5 * 35])
