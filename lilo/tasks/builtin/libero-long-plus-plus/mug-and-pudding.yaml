version: 1
instruction: &original put the white mug on the plate and put the chocolate pudding to the right of the plate
instructions:
  original: *original
  reorder-1: put the chocolate pudding to the right of the plate and then put the white mug on the plate
arena: living_room
objects:
  plate_1: {x: [0.125, 0.175], y: [-0.075, -0.025]}
  red_coffee_mug_1: {x: [-0.225, -0.175], y: [0.1, 0.25]}
  chocolate_pudding_1: {x: [0.05, 0.075], y: [0.125, 0.175]}
  porcelain_mug_1: {x: [-0.125, -0.075], y: [-0.175, -0.125]}
  cream_cheese_1: {x: [-0.05, 0.0], y: [-0.015, 0.015]}
  tomato_sauce_1: {x: [0.05, 0.1], y: [-0.25, -0.2]}
  alphabet_soup_1: {x: [-0.325, -0.275], y: [-0.3, -0.25]}
zones:
  plate_right_region: {x: [0.1, 0.2], y: [0.0, 0.1]}
orders:
  original:
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
    - pick chocolate_pudding_1
    - place_on chocolate_pudding_1 plate_right_region
  reorder-1:
    - pick chocolate_pudding_1
    - place_on chocolate_pudding_1 plate_right_region
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
