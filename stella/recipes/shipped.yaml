# The shipped policy: the small model, on the data of `lilo collect`.
optimiser: soap
betas: [0.95, 0.99]
learning_rate: 0.003
balance: 0.5
steps: 5000
