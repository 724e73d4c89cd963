version: 1
instruction: sort the groceries into the baskets, and put one bowl in the drawer and the other on the plate
arena: living_room
objects:
  alphabet_soup_1: {x: [-0.15, -0.1499], y: [0.02, 0.0201]}
  alphabet_soup_2: {x: [-0.15, -0.1499], y: [-0.12, -0.119]}
  cream_cheese_1: {x: [-0.06, -0.0599], y: [0.02, 0.0201]}
  cream_cheese_2: {x: [-0.06, -0.0599], y: [-0.15, -0.1499]}
  tomato_sauce_1: {x: [-0.03, -0.0299], y: [-0.3, -0.299]}
  tomato_sauce_2: {x: [-0.03, -0.0299], y: [-0.4, -0.399]}
  akita_black_bowl_1: {x: [-0.15, -0.1499], y: [-0.275, -0.2274]}
  akita_black_bowl_2: {x: [-0.15, -0.1499], y: [-0.425, -0.424]}
  plate_1: {on: wooden_cabinet_1_top_side}
  basket_1: {x: [0.17, 0.1799], y: [0.02, 0.0201]}
  basket_2: {x: [0.17, 0.1799], y: [-0.2, -0.199]}
  basket_3: {x: [0.17, 0.1799], y: [-0.38, -0.3799]}
  wooden_cabinet_1: {x: [-0.1, -0.099], y: [0.45, 0.46]}
start: [open wooden_cabinet_1_bottom_region]
orders:
  original:
    - pick tomato_sauce_1
    - place_in tomato_sauce_1 basket_3_contain_region
    - pick tomato_sauce_2
    - place_in tomato_sauce_2 basket_3_contain_region
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_2_contain_region
    - pick alphabet_soup_2
    - place_in alphabet_soup_2 basket_2_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick cream_cheese_2
    - place_in cream_cheese_2 basket_1_contain_region
    - pick akita_black_bowl_1
    - place_in akita_black_bowl_1 wooden_cabinet_1_bottom_region
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_1
  reorder-1:
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_2_contain_region
    - pick tomato_sauce_2
    - place_in tomato_sauce_2 basket_3_contain_region
    - pick alphabet_soup_2
    - place_in alphabet_soup_2 basket_2_contain_region
    - pick tomato_sauce_1
    - place_in tomato_sauce_1 basket_3_contain_region
    - pick cream_cheese_2
    - place_in cream_cheese_2 basket_1_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick akita_black_bowl_1
    - place_in akita_black_bowl_1 wooden_cabinet_1_bottom_region
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_1
  reorder-2:
    - pick alphabet_soup_1
    - place_in alphabet_soup_1 basket_2_contain_region
    - pick alphabet_soup_2
    - place_in alphabet_soup_2 basket_2_contain_region
    - pick tomato_sauce_1
    - place_in tomato_sauce_1 basket_3_contain_region
    - pick tomato_sauce_2
    - place_in tomato_sauce_2 basket_3_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick cream_cheese_2
    - place_in cream_cheese_2 basket_1_contain_region
    - pick akita_black_bowl_1
    - place_in akita_black_bowl_1 wooden_cabinet_1_bottom_region
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_1
