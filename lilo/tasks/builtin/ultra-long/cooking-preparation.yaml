version: 1
instruction: turn on both stoves, put a moka pot on each, and put the bowls on the plates
arena: kitchen
objects:
  moka_pot_1: {x: [-0.25, -0.24], y: [0.05, 0.06]}
  moka_pot_2: {x: [-0.25, -0.24], y: [0.3, 0.31]}
  flat_stove_1: {x: [-0.02, -0.01999], y: [0.0, 0.0001]}
  flat_stove_2: {x: [-0.02, -0.01999], y: [0.3, 0.31]}
  akita_black_bowl_1: {x: [-0.3, -0.2999], y: [-0.2, -0.19]}
  akita_black_bowl_2: {x: [-0.3, -0.2999], y: [-0.35, -0.34]}
  plate_1: {x: [-0.1, -0.09], y: [-0.25, -0.24]}
  plate_2: {x: [0.05, 0.06], y: [-0.25, -0.24]}
orders:
  original:
    - turn_on flat_stove_1
    - pick moka_pot_1
    - place_on moka_pot_1 flat_stove_1_cook_region
    - turn_on flat_stove_2
    - pick moka_pot_2
    - place_on moka_pot_2 flat_stove_2_cook_region
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
  reorder-1:
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
    - turn_on flat_stove_1
    - pick moka_pot_1
    - place_on moka_pot_1 flat_stove_1_cook_region
    - turn_on flat_stove_2
    - pick moka_pot_2
    - place_on moka_pot_2 flat_stove_2_cook_region
  reorder-2:
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - turn_on flat_stove_1
    - pick moka_pot_1
    - place_on moka_pot_1 flat_stove_1_cook_region
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
    - turn_on flat_stove_2
    - pick moka_pot_2
    - place_on moka_pot_2 flat_stove_2_cook_region
