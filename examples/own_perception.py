"""A detector and a verifier of your own. From this folder: lilo see soup-and-cheese --perception own-perception.yaml"""

import lilo


class BlueThings:
    """Calls whatever is blue the cream cheese, and leaves the rest for the pose estimator to name."""

    def detect(self, look: lilo.Look, kinds: list[str]) -> list[lilo.Detection]:
        detections = lilo.Clusters().detect(look, kinds)
        for camera, frame in look.frames.items():
            red, _, blue = frame.colour.astype(int).transpose(2, 0, 1)
            detections.append(lilo.Detection(look.points_in(camera, blue > red + 30), "cream_cheese"))
        return detections


def upright_too(skill: lilo.Skill, before: lilo.Situation, now: lilo.Situation) -> bool:
    """The skill's own test, and the object has not been tipped over."""
    ups = [each.scene.bodies[skill.subject].pose[2, :3] for each in (before, now) if skill.subject in each.scene.bodies]
    return skill.kind.verify(skill, before, now) and (not ups or ups[0] @ ups[1] > 0.7)
