"""The robot that a robot file describes, real or simulated."""
