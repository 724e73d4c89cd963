version: 1
instruction: put the groceries away, close the drawers, stack the bowls on the plate and heat the moka pot
arena: kitchen
objects:
  wooden_cabinet_1: {x: [-0.005, 0.005], y: [0.415, 0.425]}
  flat_stove_1: {x: [-0.445, -0.435], y: [0.395, 0.405]}
  basket_1: {x: [-0.47, -0.45], y: [-0.51, -0.47]}
  basket_2: {x: [-0.27, -0.25], y: [-0.53, -0.47]}
  basket_3: {x: [-0.07, -0.05], y: [-0.49, -0.46]}
  plate_1: {on: wooden_cabinet_1_top_side}
  moka_pot_1: {x: [-0.31, -0.29], y: [0.19, 0.25]}
  akita_black_bowl_1: {x: [0.02, 0.04], y: [-0.28, -0.22]}
  akita_black_bowl_2: {x: [-0.17, -0.15], y: [-0.31, -0.28]}
  alphabet_soup_1: {x: [-0.43, -0.41], y: [-0.33, -0.3]}
  alphabet_soup_2: {x: [-0.31, -0.29], y: [-0.33, -0.3]}
  tomato_sauce_1: {x: [-0.43, -0.41], y: [-0.22, -0.16]}
  tomato_sauce_2: {x: [-0.32, -0.3], y: [-0.21, -0.15]}
  cream_cheese_1: {x: [-0.21, -0.19], y: [-0.19, -0.13]}
  cream_cheese_2: {x: [-0.08, -0.06], y: [-0.17, -0.11]}
  cream_cheese_3: {x: [0.05, 0.07], y: [-0.13, -0.07]}
  butter_1: {x: [-0.2, -0.18], y: [-0.08, -0.02]}
  butter_2: {x: [-0.08, -0.06], y: [-0.06, 0.0]}
  butter_3: {x: [-0.2, -0.18], y: [0.03, 0.09]}
  chocolate_pudding_1: {x: [-0.32, -0.3], y: [-0.02, 0.04]}
start: [open wooden_cabinet_1_bottom_region]
goal:
  - in cream_cheese_3 wooden_cabinet_1_bottom_region
  - in butter_3 wooden_cabinet_1_top_region
  - in chocolate_pudding_1 wooden_cabinet_1_top_region
  - close wooden_cabinet_1_top_region
  - close wooden_cabinet_1_bottom_region
  - on moka_pot_1 flat_stove_1_cook_region
  - turnon flat_stove_1
  - on akita_black_bowl_1 plate_1
  - on akita_black_bowl_2 akita_black_bowl_1
  - in alphabet_soup_1 basket_1_contain_region
  - in alphabet_soup_2 basket_1_contain_region
  - in tomato_sauce_1 basket_2_contain_region
  - in tomato_sauce_2 basket_2_contain_region
  - in cream_cheese_1 basket_3_contain_region
  - in cream_cheese_2 basket_3_contain_region
  - in butter_1 basket_3_contain_region
  - in butter_2 basket_3_contain_region
