"""A Panda in LIBERO: LIBERO builds the scene, and this package steps and observes it."""
