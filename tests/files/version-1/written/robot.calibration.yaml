version: 1
cameras:
  wrist:
    device: /dev/v4l/by-id/one
    on_wrist: true
    size: [640, 480]
    position: [0.01, 0.06, -0.09]
    rotation: [0, 0, 1.570796]
    lens: [610, 605, 325, 236]
    distortion: [-0.2, 0.08, 0.001, -0.001, 0]
