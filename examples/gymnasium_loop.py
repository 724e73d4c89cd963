"""A configuration as a Gymnasium environment, with random actions."""

import gymnasium

with gymnasium.make("lilo.environments:lilo/two-mugs.reorder-1-v0", max_steps=3) as env:
    observation, info = env.reset(seed=0)
    print(info["instruction"], observation["image"].shape)
    ended = False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
        ended = terminated or truncated
    print(f"progress {info['progress']:.0%}")
