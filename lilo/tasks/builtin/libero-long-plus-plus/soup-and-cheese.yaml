version: 1
instruction: &original put both the alphabet soup and the cream cheese box in the basket
instructions:
  original: *original
  reorder-1: put the cream cheese box in the basket and then put the alphabet soup in the basket
arena: living_room
objects:
  alphabet_soup_1: {x: [0.025, 0.075], y: [-0.125, -0.075]}
  alphabet_soup_2: {x: [0.125, 0.15], y: [-0.225, -0.175]}
  cream_cheese_1: {x: [-0.175, -0.125], y: [0.035, 0.085]}
  ketchup_1: {x: [-0.225, -0.175], y: [-0.175, -0.125]}
  basket_1: {x: [-0.01, 0.01], y: [0.25, 0.27]}
  moka_pot_1: {x: [-0.1, -0.05], y: [-0.3, -0.25]}
  porcelain_mug_1: {x: [0.225, 0.25], y: [-0.1, 0.0]}
orders:
  original:
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_1_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
  reorder-1:
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_1_contain_region
