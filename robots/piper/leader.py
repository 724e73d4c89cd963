"""A second Piper that a person moves, on a bus of its own. In its leader mode it sends its angles as commands."""

from perception.poses import Array
from robots.piper.driver import PER_METRE, angles, listen


class Leader:
    def __init__(self, channel: str, interface: str = "socketcan") -> None:
        self._sdk = listen(channel, interface)
        self._before = self._sdk.GetArmJointCtrl().time_stamp  # the SDK remembers an earlier connection's

    def read(self) -> tuple[Array, float | None] | None:
        """Its joint angles and its handle's opening. It is silent until it is first moved."""
        joints, handle = self._sdk.GetArmJointCtrl(), self._sdk.GetArmGripperCtrl()
        if joints.time_stamp <= self._before:
            return None
        opening = handle.gripper_ctrl.grippers_angle / PER_METRE if handle.time_stamp > self._before else None
        return angles(joints.joint_ctrl), opening

    def close(self) -> None:
        self._sdk.DisconnectPort()
