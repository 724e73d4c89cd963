# Sharpens a small model that `start` names. The shipped policy is `small`, then this.
optimiser: soap
betas: [0.95, 0.99]
learning_rate: 0.0015
warm_up: 50
balance: 0.5
steps: 6500
