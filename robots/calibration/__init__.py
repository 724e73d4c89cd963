"""Finding where a camera is, from its pictures of a ChArUco board."""
