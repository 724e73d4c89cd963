version: 1
instruction: &original put both the alphabet soup and the tomato sauce in the basket
instructions:
  original: *original
  reorder-1: put the tomato sauce in the basket and then put the alphabet soup in the basket
arena: living_room
objects:
  alphabet_soup_1: {x: [-0.125, -0.075], y: [-0.175, -0.125]}
  cream_cheese_1: {x: [0.025, 0.075], y: [0.025, 0.075]}
  tomato_sauce_1: {x: [-0.125, -0.075], y: [0.025, 0.075]}
  tomato_sauce_2: {x: [0.12, 0.15], y: [-0.125, -0.075]}
  ketchup_1: {x: [-0.275, -0.225], y: [-0.175, -0.125]}
  orange_juice_1: {x: [0.025, 0.05], y: [-0.325, -0.275]}
  butter_1: {x: [0.125, 0.175], y: [-0.225, -0.175]}
  basket_1: {x: [-0.01, 0.01], y: [0.3, 0.32]}
  porcelain_mug_1: {x: [0.25, 0.3], y: [-0.1, 0.0]}
  moka_pot_1: {x: [-0.3, -0.25], y: [-0.35, -0.3]}
unplaced: [milk_1]  # as in the published scene, where it lies under the table
orders:
  original:
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_1_contain_region
    - pick tomato_sauce_1
    - place_in tomato_sauce_1 basket_1_contain_region
  reorder-1:
    - pick tomato_sauce_1
    - place_in tomato_sauce_1 basket_1_contain_region
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_1_contain_region
