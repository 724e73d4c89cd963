"""Tasks: their formats, where they are found, and the orders of their skills."""
