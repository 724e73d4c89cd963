version: 1
instruction: &original put the white mug on the left plate and put the yellow and white mug on the right plate
instructions:
  original: *original
  reorder-1: put the yellow and white mug on the right plate and then put the white mug on the left plate
arena: living_room
objects:
  plate_1: {x: [-0.025, 0.025], y: [-0.325, -0.275]}
  plate_2: {x: [-0.025, 0.025], y: [0.275, 0.325]}
  red_coffee_mug_1: {x: [0.175, 0.225], y: [0.025, 0.1]}
  white_yellow_mug_1: {x: [-0.075, -0.025], y: [0.075, 0.125]}
  porcelain_mug_1: {x: [-0.125, -0.075], y: [-0.175, -0.125]}
  cream_cheese_1: {x: [-0.225, -0.175], y: [-0.025, 0.025]}
  moka_pot_1: {x: [0.25, 0.251], y: [-0.15, -0.1]}
  butter_1: {x: [-0.015, 0.015], y: [-0.015, 0.015]}
orders:
  original:
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
    - pick white_yellow_mug_1
    - place_on white_yellow_mug_1 plate_2
  reorder-1:
    - pick white_yellow_mug_1
    - place_on white_yellow_mug_1 plate_2
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
