version: 1
backbone: Qwen/Qwen3-VL-4B-Instruct
start: earlier
model:
  numbers: text
  views: [scene, wrist]
  image_size: [96, 128]
  shown: images
  actions: end_effector
  read_out: before_norm
normalisation: min_max
optimiser: soap
schedule: cosine
precision: bf16
steps: 300
learning_rate: 5.0e-6
betas: [0.9, 0.95]
recompute: true
