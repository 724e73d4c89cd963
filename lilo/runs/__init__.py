"""Many episodes: the workers that play them, and the folder that keeps them."""
