version: 1
instruction: put the butter in the basket and the mug on the plate
arena: kitchen
objects:
  butter_1: {x: [-0.2, -0.1], y: [-0.25, -0.15]}
  porcelain_mug_1: {x: [-0.2, -0.1], y: [0.0, 0.08]}
  basket_1: {x: [-0.05, 0.0], y: [0.25, 0.3]}
  plate_1: {x: [0.0, 0.05], y: [-0.1, -0.05]}
orders:
  butter-first:
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
  mug-first:
    - pick porcelain_mug_1
    - place_on porcelain_mug_1 plate_1
    - pick butter_1
    - place_in butter_1 basket_1_contain_region
