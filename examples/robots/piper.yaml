# A real Piper with two RealSense cameras. docs/piper.md goes through each line.
version: 1
arm: piper
address: # its CAN interface, such as can0
base: {x: -0.33, y: 0, height: 0.2}
workspace: {x: [-0.45, 0.35], y: [-0.45, 0.45], z: [0, 0.7]}
cameras:
  front: {kind: realsense, device: "000000000001"}
  wrist: {kind: realsense, device: "000000000002", on_wrist: true}
