version: 1
instruction: &original put both the cream cheese box and the butter in the basket
instructions:
  original: *original
  reorder-1: put the butter in the basket and then put the cream cheese box in the basket
arena: living_room
objects:
  alphabet_soup_1: {x: [-0.125, -0.075], y: [-0.175, -0.125]}
  cream_cheese_1: {x: [0.075, 0.125], y: [-0.225, -0.175]}
  ketchup_1: {x: [-0.275, -0.225], y: [-0.175, -0.125]}
  milk_1: {x: [-0.025, 0.0], y: [-0.125, -0.075]}
  orange_juice_1: {x: [-0.05, 0.0], y: [-0.275, -0.225]}
  butter_1: {x: [0.025, 0.075], y: [0.025, 0.075]}
  butter_2: {x: [-0.125, -0.075], y: [0.025, 0.075]}
  basket_1: {x: [-0.01, 0.01], y: [0.25, 0.27]}
  porcelain_mug_1: {x: [0.25, 0.275], y: [0.0, 0.1]}
  moka_pot_1: {x: [0.275, 0.3], y: [-0.2, -0.1]}
orders:
  original:
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
  reorder-1:
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
