version: 1
arm: fr3
address: 192.0.2.1
base: {x: -0.51, y: 0.02, height: 0.1, yaw: 0.5}
gripper: {kind: robotiq, port: /dev/ttyUSB0, force: 0.5, stroke: [3, 228], length: 0.15, turn: 0.78}
speed: 0.2
workspace: {x: [-0.35, 0.35], y: [-0.55, 0.55], z: [0, 0.9]}
patience: 3
realtime: false
ask: true
cameras:
  front: {kind: zed, device: "00012", python: zed/bin/python, size: [640, 360]}
  wrist: {kind: usb, device: /dev/v4l/by-id/one, on_wrist: true}
