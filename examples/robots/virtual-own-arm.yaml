# An arm of your own to rehearse on. Run it from the folder that has own_arm.py.
version: 1
arm: own_arm:MyArm
address: simulated
base: {x: -0.33, y: 0, height: 0.2}
speed: 0.25
cameras:
  left: {kind: virtual, position: [0.3, 0.55, 0.6], target: [0, 0, 0.03], size: [480, 320], field_of_view: 38}
  right: {kind: virtual, position: [0.3, -0.55, 0.6], target: [0, 0, 0.03], size: [480, 320], field_of_view: 38}
  wrist:
    kind: virtual
    on_wrist: true
    position: [0, 0.05, -0.097] # in the gripper's frame, where LIBERO's Panda has its camera
    target: [0, 0.05, 0]
    size: [192, 192]
    field_of_view: 75
