# LiLo-VLA's benchmark results, from its project page: [SR, AP] in percent, at 10 trials a configuration.
version: 1
configurations:
  libero-long-plus-plus:
    stove-and-moka-pot: {original: [60, 73.3], reorder-1: [60, 60.0]}
    soup-and-cheese: {original: [90, 95.0], reorder-1: [90, 95.0]}
    soup-and-sauce: {original: [100, 100], reorder-1: [100, 100]}
    cheese-and-butter: {original: [100, 100], reorder-1: [90, 95.0]}
    two-mugs: {original: [60, 72.5], reorder-1: [70, 90.0]}
    mug-and-pudding: {original: [60, 90.0], reorder-1: [100, 100]}
  ultra-long:
    kitchen-organization: {original: [90, 98.9], reorder-1: [50, 93.3], reorder-2: [50, 76.7]}
    organize-table: {original: [40, 96.3], reorder-1: [40, 94.4], reorder-2: [60, 90.0]}
    cooking-preparation: {original: [30, 42.0], reorder-1: [20, 64.0], reorder-2: [20, 54.0]}
baselines:
  Pi0.5: {libero-long-plus-plus: [42, 46], ultra-long: [0, 0.3], overall: [28, 31]}
  OpenVLA-OFT: {libero-long-plus-plus: [3, 5], ultra-long: [0, 0], overall: [2, 4]}
