version: 1
source: rgbd
detector: yoloe
yoloe:
  weights: meshes/box.obj # any file will do until the detector is loaded
  prompts: {butter: Small yellow box}
  threshold: 0.2
pose_estimator: foundationpose
foundationpose: {checkout: meshes, python: meshes/box.obj, timeout: 30}
meshes:
  cream_cheese: {file: meshes/box.obj, scale: 0.001}
  milk: meshes/box.obj
  butter: none
depth_noise: 0.004
verification: assisted
verifier: Own:Check
