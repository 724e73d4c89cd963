# A real Panda as in DROID: a Robotiq 2F-85, a ZED 2 and a ZED Mini. docs/franka.md goes through each line.
version: 1
arm: panda
address: # its IP address
base: {x: -0.51, y: 0, height: 0}
gripper: {kind: robotiq, port: /dev/ttyUSB0}
workspace: {x: [-0.35, 0.35], y: [-0.55, 0.55], z: [0, 0.9]}
cameras:
  front: {kind: zed, device: "10000001", python: ~/zed/bin/python, size: [640, 360]}
  wrist: {kind: zed, device: "10000002", python: ~/zed/bin/python, size: [640, 360], on_wrist: true}
