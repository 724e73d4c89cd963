"""Streams a ZED's left view: for each picture a line of JSON, then RGB bytes, then float32 depth in metres.

It runs under the Python that has the ZED SDK, and imports nothing of lilo's. Arguments: serial, width, height.
"""

import json
import os
import sys
from typing import BinaryIO


def stream(out: BinaryIO, serial: int, width: int, height: int) -> str:
    """Returns only when something has gone wrong, with the cause and the remedy."""
    try:
        import pyzed.sl as sl
    except ImportError:
        return f"{sys.executable} has no pyzed.sl. Run the ZED SDK's get_python_api.py; PyPI's pyzed is unrelated."
    settings, camera = sl.InitParameters(), sl.Camera()
    settings.coordinate_units, settings.camera_resolution, settings.camera_fps = sl.UNIT.METER, sl.RESOLUTION.HD720, 30
    settings.set_from_serial_number(serial)
    if (status := camera.open(settings)) != sl.ERROR_CODE.SUCCESS:
        return f"{status}. Check its serial number and its cable with ZED_Explorer."
    size, colour, depth = sl.Resolution(width, height), sl.Mat(), sl.Mat()
    lens = camera.get_camera_information(size).camera_configuration.calibration_parameters.left_cam
    while (status := camera.grab()) == sl.ERROR_CODE.SUCCESS:
        camera.retrieve_image(colour, sl.VIEW.LEFT, sl.MEM.CPU, size)
        camera.retrieve_measure(depth, sl.MEASURE.DEPTH, sl.MEM.CPU, size)
        time = camera.get_timestamp(sl.TIME_REFERENCE.IMAGE).get_nanoseconds() / 1e9
        out.write(json.dumps({"time": time, "lens": [lens.fx, lens.fy, lens.cx, lens.cy]}).encode() + b"\n")
        out.write(colour.get_data()[..., 2::-1].tobytes() + depth.get_data().tobytes())
        out.flush()
    camera.close()
    return str(status)


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # the SDK prints
        pipe.write(json.dumps({"error": stream(pipe, *map(int, sys.argv[1:]))}).encode() + b"\n")
