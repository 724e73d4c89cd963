"""The Franka Panda and FR3, with the Franka Hand or a Robotiq 2F-85."""
