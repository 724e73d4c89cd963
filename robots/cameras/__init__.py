"""Real cameras, and how any camera is mounted on a robot."""
