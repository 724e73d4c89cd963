"""A whole-task policy gets no reaching and no recovery: only pictures, the gripper's state and the instruction.

This one turns a stove's knob from memory. Run it from this folder with `python whole_task_policy.py`, or with
`lilo eval stove-and-moka-pot --policy whole_task_policy:KnobTurner --whole-task --max-steps 120 --trials 2`.
"""

import numpy as np

import lilo


class KnobTurner:
    image_size = 0  # 256 for LIBERO's two pictures, in `observation.image` and `observation.wrist_image`

    def act(self, observation: lilo.TaskObservation) -> np.ndarray:
        step = observation.step
        shift = (np.array([-0.2, 0.2, 1.05 if step < 35 else 0.93]) - observation.state[:3]) / 0.05
        return np.array([[*shift, 0, 0, 0.3 * (step > 70), 1 if step > 60 else -1]])


if __name__ == "__main__":
    summary = lilo.evaluate("stove-and-moka-pot", policy=KnobTurner(), whole_task=True, max_steps=120, trials=1)
    for name, figures in summary["configurations"].items():
        print(f"{name}: progress {figures['average_progress']:.0%}")
