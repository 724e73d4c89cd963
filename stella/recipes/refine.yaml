# Sharpens a small model that `start` names. The shipped policy is `small`, then this.
optimiser: soap
betas: [0.95, 0.99]
learning_rate: 0.0015
warm_up: 50
balance: 0.5
steps: 6500
skip_waits: true
demo_dropout: 0.03
image_only: 0.03
text_only: 0.03
aligner_steps: 5000
