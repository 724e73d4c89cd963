"""A MuJoCo world for the real drivers to move: an arm, a gripper, objects and cameras."""
