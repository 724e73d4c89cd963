"""An Intel RealSense, with its depth aligned to its colour."""

from contextlib import suppress
from typing import Any

import numpy as np

from perception.cameras import Lens
from robots.cameras.mounted import Shot
from robots.clock import Clock
from robots.drivers import RATE, import_sdk
from robots.interface import SetupError


class RealSense:
    """`context` is the SDK's list of devices; by default, those that are plugged in."""

    def __init__(self, serial: str, size: tuple[int, int], clock: Clock, context: Any = None) -> None:
        self._sdk = rs = import_sdk("pyrealsense2", "realsense")
        self._align, self._clock, config = rs.align(rs.stream.color), clock, rs.config()
        context = context or rs.context()
        found = [each.get_info(rs.camera_info.serial_number) for each in context.query_devices()]
        if serial not in found:  # the SDK would wait a quarter of a minute for it
            raise SetupError(f"Cannot find the RealSense {serial}. Plug it in, or name one that is: {found}.")
        config.enable_device(serial)
        config.enable_stream(rs.stream.color, *size, rs.format.rgb8, RATE)
        config.enable_stream(rs.stream.depth, *size, rs.format.z16, RATE)
        try:
            self._pipeline = rs.pipeline(context)
            self._pipeline.start(config)
        except RuntimeError as error:
            remedy = "Compare its `size` with `rs-enumerate-devices`, and use a USB 3 port."
            raise SetupError(f"Cannot start the RealSense {serial} ({error}). {remedy}") from None

    def grab(self) -> Shot:
        frames, arrived = self._pipeline.wait_for_frames(), self._clock.now()
        frames = self._align.process(frames)
        colour, depth = frames.get_color_frame(), frames.get_depth_frame()
        lens = colour.profile.as_video_stream_profile().intrinsics
        own_clock = colour.frame_timestamp_domain == self._sdk.timestamp_domain.hardware_clock
        return Shot(
            np.array(colour.get_data()),
            np.asarray(depth.get_data()) * np.float32(depth.get_units()),
            Lens(lens.fx, lens.fy, lens.ppx, lens.ppy),
            arrived if own_clock else self._clock.when(colour.timestamp / 1000),
            tuple(lens.coeffs),
        )

    def close(self) -> None:
        with suppress(RuntimeError):  # it has been unplugged
            self._pipeline.stop()
