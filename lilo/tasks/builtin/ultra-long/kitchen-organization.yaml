version: 1
instruction: put the bowls on the plates and the cream cheese in the basket, then close the drawer
arena: kitchen
objects:
  akita_black_bowl_1: {x: [-0.35, -0.34], y: [0.2, 0.21]}
  akita_black_bowl_2: {x: [-0.35, -0.34], y: [-0.05, -0.04]}
  akita_black_bowl_3: {x: [-0.2, -0.19], y: [-0.05, -0.04]}
  plate_1: {on: wooden_cabinet_1_top_side}
  plate_2: {x: [-0.3, -0.299], y: [-0.3, -0.2999]}
  cream_cheese_1: {x: [0.0, 0.01], y: [-0.1, -0.0999]}
  basket_1: {x: [0.0, 0.01], y: [-0.33, -0.32999]}
  wooden_cabinet_1: {x: [0.0, 0.0], y: [0.3, 0.3]}
start: [open wooden_cabinet_1_bottom_region]
orders:
  original:
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
    - pick akita_black_bowl_3
    - place_on akita_black_bowl_3 akita_black_bowl_2
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - close wooden_cabinet_1_bottom_region
  reorder-1:
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
    - pick akita_black_bowl_3
    - place_on akita_black_bowl_3 akita_black_bowl_2
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - close wooden_cabinet_1_bottom_region
  reorder-2:
    - pick akita_black_bowl_2
    - place_on akita_black_bowl_2 plate_2
    - pick akita_black_bowl_3
    - place_on akita_black_bowl_3 akita_black_bowl_2
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick akita_black_bowl_1
    - place_on akita_black_bowl_1 plate_1
    - close wooden_cabinet_1_bottom_region
