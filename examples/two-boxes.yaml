# Small enough for a Piper. It runs in LIBERO too.
version: 1
instruction: put the butter and the cream cheese in the basket
arena: living_room
objects:
  butter_1: {x: [-0.09, -0.03], y: [-0.2, -0.14]}
  cream_cheese_1: {x: [0.0, 0.06], y: [-0.06, 0.0]}
  basket_1: {x: [-0.07, -0.03], y: [0.17, 0.21]}
orders:
  butter-first:
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
  cheese-first:
    - pick cream_cheese_1
    - place_in cream_cheese_1 basket_1_contain_region
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
