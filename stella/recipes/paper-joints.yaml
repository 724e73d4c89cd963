# StellaVLA's real-robot recipe: joint deltas from the episode's start, and the gripper's width.
backbone: Qwen/Qwen3-VL-4B-Instruct
model:
  numbers: text
  image_size: [480, 640]
  keyframes: 8
  actions: joint
  chunk: 16
  read_out: before_norm
normalisation: quantiles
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
demo_dropout: 0.5
save_every: 1000
workers: 4
