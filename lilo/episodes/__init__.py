"""One episode in LIBERO: the simulator, perception, a planner and the skills, wired together and scored."""
