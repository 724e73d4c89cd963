import sys
import time
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pyrealsense2 as rs
import pytest

from lilo.rigs.devices import connect_camera
from lilo.rigs.rig import open_rig
from lilo.rigs.robot_file import Camera
from perception.cameras import Lens
from perception.poses import distance_between
from robots.cameras.mounted import Mount, MountedCamera, Shot
from robots.cameras.realsense import RealSense
from robots.cameras.usb import UsbCamera
from robots.cameras.zed import Zed
from robots.clock import WallClock, wait
from robots.interface import RobotFault, SetupError

CLOCK, LONG_AGO = WallClock(), 1.7e9

# The parts of pyzed.sl that are used, with its defaults: millimetres, BGRA, and NaN and infinities for no depth.
PYZED = """
import time, types, numpy as np
class Names:
    def __getattr__(self, name): return name
ERROR_CODE = UNIT = RESOLUTION = VIEW = MEM = MEASURE = TIME_REFERENCE = Names()
Resolution = lambda width, height: (height, width)
class InitParameters:
    coordinate_units = "MILLIMETER"
    def set_from_serial_number(self, serial): self.serial = serial
class Mat:
    def get_data(self): return self.data
class Camera:
    grabs = 0
    def open(self, settings):
        print("[ZED][INFO] Logging level INFO", flush=True)
        self.metre = {"MILLIMETER": 1000, "METER": 1}[settings.coordinate_units]
        return "SUCCESS" if settings.serial == 123 else "CAMERA NOT DETECTED"
    def get_camera_information(self, size):
        left = types.SimpleNamespace(fx=size[1] * 0.5, fy=size[1] * 0.5, cx=size[1] / 2, cy=size[0] / 2)
        for name in ("left_cam", "calibration_parameters", "camera_configuration"):
            left = types.SimpleNamespace(**{name: left})
        return left
    def grab(self):
        self.grabs += 1
        return "SUCCESS" if self.grabs < 4 else "CAMERA REBOOTING"
    def retrieve_image(self, mat, view, memory, size): mat.data = np.tile(np.uint8([1, 2, 3, 255]), (*size, 1))
    def retrieve_measure(self, mat, measure, memory, size):
        mat.data = np.full(size, 0.75 * self.metre, np.float32)
        mat.data[0, :3] = np.nan, np.inf, -np.inf
    def get_timestamp(self, of): return types.SimpleNamespace(get_nanoseconds=lambda: time.time_ns() - 100 * 10**9)
    def close(self): pass
"""


@pytest.fixture
def zed_sdk(tmp_path, monkeypatch):
    (tmp_path / "pyzed").mkdir()
    (tmp_path / "pyzed" / "sl.py").write_text(PYZED)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


def test_a_zed_gives_rgb_and_metres_from_its_own_process_until_it_is_lost(zed_sdk):
    started = CLOCK.now()
    with closing(Zed("123", sys.executable, (64, 36), CLOCK)) as zed:
        shot = zed.grab()
        assert (shot.colour == [3, 2, 1]).all()
        assert (shot.depth.shape, shot.depth[0, :4].tolist()) == ((36, 64), [0, 0, 0, 0.75])
        assert shot.lens == Lens(32, 32, 32, 18)
        assert started - 100.1 < shot.time < CLOCK.now() - 99.9
    camera = Camera(kind="zed", device="123", python=sys.executable, size=(64, 36))
    with ExitStack() as stack, pytest.raises(RobotFault, match=r"front .CAMERA REBOOTING"):
        feed = connect_camera("front", camera, CLOCK, stack)
        feed._thread.join()
        feed.taken()


def test_a_zed_that_is_not_there_is_named(zed_sdk):
    with pytest.raises(SetupError, match="ZED 124: CAMERA NOT DETECTED"):
        Zed("124", sys.executable, (64, 36), CLOCK)


def test_a_python_without_the_zed_sdk_is_told_not_to_use_pypi():
    with pytest.raises(SetupError, match=r"get_python_api.py; PyPI's pyzed is unrelated"):
        Zed("123", sys.executable, (64, 36), CLOCK)


def test_a_plain_camera_gives_rgb_until_it_runs_out(tmp_path):
    writer = cv2.VideoWriter(path := str(tmp_path / "camera.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    writer.write(np.tile(np.uint8([0, 0, 255]), (48, 64, 1)))
    writer.release()
    with pytest.raises(SetupError, match=r"size: \[64, 48\]"):
        UsbCamera(path, (640, 480), CLOCK)
    with closing(UsbCamera(path, (64, 48), CLOCK)) as camera:
        before, shot = CLOCK.now(), camera.grab()
        assert shot.colour[9, 9] == pytest.approx([255, 0, 0], abs=3)
        assert (shot.depth, shot.lens, shot.time >= before) == (None, None, True)
        with pytest.raises(OSError, match="no picture"):
            camera.grab()


def software_stream(sensor, kind, form, bytes_a_pixel, focal):
    stream, lens = rs.video_stream(), rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 64, 48, focal, focal, 31.5, 23.5
    stream.type, stream.uid, stream.fmt, stream.bpp, stream.intrinsics = kind, bytes_a_pixel, form, bytes_a_pixel, lens
    stream.width, stream.height, stream.fps = 64, 48, 30
    return sensor.add_video_stream(stream).as_video_stream_profile()


def record_realsense(path):
    """A made-up camera's recording, which the SDK plays back as a device."""
    device = rs.software_device()
    device.register_info(rs.camera_info.serial_number, "0123")
    sensors = device.add_sensor("Depth"), device.add_sensor("Color")
    sensors[0].add_read_only_option(rs.option.depth_units, 0.0001)
    profiles = (
        software_stream(sensors[0], rs.stream.depth, rs.format.z16, 2, focal=40),
        software_stream(sensors[1], rs.stream.color, rs.format.rgb8, 3, focal=80),
    )
    same_place = rs.extrinsics()
    same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
    profiles[0].register_extrinsics_to(profiles[1], same_place)
    pictures = np.zeros((48, 64), np.uint16), np.tile(np.uint8([9, 8, 7]), (48, 64, 1))
    pictures[0][20:28, 28:36] = 5000
    recorder = rs.recorder(str(path), device)
    for sensor, profile in zip(sensors, profiles, strict=True):
        sensor.open(profile)
        sensor.start(lambda frame: None)
    for number in range(1, 11):
        for sensor, profile, pixels in zip(sensors, profiles, pictures, strict=True):
            frame = rs.software_video_frame()
            frame.bpp, frame.stride, frame.pixels, frame.profile = *pixels.strides[1::-1], pixels, profile
            frame.timestamp, frame.domain = 1000 * (LONG_AGO + number / 30), rs.timestamp_domain.global_time
            frame.frame_number, frame.depth_units = number, 0.0001
            sensor.on_video_frame(frame)
        time.sleep(0.03)
    recorder.pause()
    for sensor in sensors:
        sensor.stop()
        sensor.close()


def test_a_realsense_gives_depth_in_metres_aligned_to_its_colour(tmp_path):
    record_realsense(tmp_path / "camera.db3")
    context = rs.context()
    device = context.load_device(str(tmp_path / "camera.db3"))
    device.set_real_time(False)
    with pytest.raises(SetupError, match=r"Cannot find the RealSense 0124.*0123"):
        RealSense("0124", (64, 48), CLOCK, context)
    with closing(RealSense("0123", (64, 48), CLOCK, context)) as camera:
        shot = camera.grab()
    assert (shot.colour == [9, 8, 7]).all()
    assert shot.lens == Lens(80, 80, 31.5, 23.5)
    assert shot.depth[24, 32] == pytest.approx(0.5)
    assert 15 <= (shot.depth[24] > 0).sum() <= 18  # twice as wide as the depth camera saw it
    assert shot.time == pytest.approx(CLOCK.when(LONG_AGO), abs=1)


class Still:
    def __init__(self, shot):
        self.newest = lambda: shot


def test_a_wrist_picture_has_the_pose_of_when_it_was_taken_and_goes_stale(robot_file):
    with open_rig(robot_file(), "") as rig:
        robot, world = rig.robot, rig.rehearsal.world
        robot.follow(robot.arm.home[None])
        for step in range(8):
            robot.step(np.array([0, 1, 0, 0, 0, 0, 1]))
            if step == 3:
                shot, then = rig.feeds["wrist"].newest(), world.gripper_pose() @ rig.mounts["wrist"].pose
        camera = MountedCamera("wrist", Still(shot), rig.mounts["wrist"], robot.guard)
        assert distance_between(camera.capture().world_from_camera, then) < 1e-4
        assert distance_between(rig.cameras()[-1].capture().world_from_camera, then) > 0.03
        rig.feeds["wrist"].unplug()
        wait(robot.guard.clock, 0.6)
        with pytest.raises(RobotFault, match="wrist has stopped sending"):
            camera.capture()


def test_a_lens_that_distorts_is_straightened(robot_file):
    lens, distortion, picture = Lens(200, 200, 160, 120), [-0.3, 0.1, 0, 0, 0], np.zeros((240, 320, 3), np.uint8)
    bent = cv2.projectPoints(np.array([[0.6, 0.4, 1]]), np.zeros(3), np.zeros(3), lens.matrix, np.array(distortion))[0]
    picture[tuple(bent.ravel().round().astype(int)[::-1])] = 255
    with open_rig(robot_file(), "") as rig:
        feed, mount = Still(Shot(picture, None, None, rig.robot.now())), Mount(np.eye(4), False, lens, distortion)
        frame = MountedCamera("left", feed, mount, rig.robot.guard).capture()
    assert np.unravel_index(frame.colour[..., 0].argmax(), (240, 320)) == pytest.approx((200, 280), abs=1)
