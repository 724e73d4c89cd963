"""What the robot knows of the world: poses, shapes, point clouds and the scene estimate."""
