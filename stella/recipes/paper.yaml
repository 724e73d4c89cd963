# StellaVLA's simulation recipe. For VLA-Arena, set demo_dropout to 0.5.
backbone: Qwen/Qwen3-VL-4B-Instruct
model:
  numbers: text
  image_size: [256, 256]
  actions: end_effector
  chunk: 8
  read_out: before_norm
normalisation: min_max
steps: 30000
groups: 32
samples: 4
learning_rate: 5.0e-6
head_learning_rate: 1.0e-4
betas: [0.9, 0.95]
weight_decay: 1.0e-8
warm_up: 500
schedule: cosine
precision: bf16
recompute: true
language_share: 1
erasing: 0
save_every: 1000
workers: 4
