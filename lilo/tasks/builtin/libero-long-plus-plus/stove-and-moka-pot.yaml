version: 1
instruction: &original turn on the stove and put the moka pot on it
instructions:
  original: *original
  reorder-1: put the moka pot on the stove and then turn on the stove
arena: kitchen
objects:
  flat_stove_1: {x: [-0.21, -0.19], y: [0.19, 0.21]}
  chefmate_8_frypan_1: {x: [-0.075, -0.025], y: [-0.275, -0.225]}
  moka_pot_1: {x: [0.025, 0.075], y: [-0.025, 0.025]}
  alphabet_soup_1: {x: [0.15, 0.175], y: [0.125, 0.15]}
  cream_cheese_1: {x: [-0.275, -0.225], y: [-0.05, 0.0]}
  tomato_sauce_1: {x: [0.15, 0.175], y: [-0.225, -0.175]}
  akita_black_bowl_1: {x: [0.225, 0.25], y: [0.0, 0.15]}
orders:
  original:
    - turn_on flat_stove_1
    - pick moka_pot_1
    - place_on moka_pot_1 flat_stove_1_cook_region
  reorder-1:
    - pick moka_pot_1
    - place_on moka_pot_1 flat_stove_1_cook_region
    - turn_on flat_stove_1
