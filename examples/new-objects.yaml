# The shipped policy has seen none of these four objects. `lilo teach new-objects.yaml` adds what it lacks.
version: 1
instruction: put the snacks in the basket and the ramekin on the plate
arena: kitchen
objects:
  cookies_1: {x: [-0.24, -0.16], y: [-0.3, -0.22]}
  popcorn_1: {x: [-0.24, -0.16], y: [-0.07, 0.0]}
  macaroni_and_cheese_1: {x: [-0.04, 0.02], y: [-0.3, -0.22]}
  glazed_rim_porcelain_ramekin_1: {x: [-0.26, -0.2], y: [0.14, 0.2]}
  basket_1: {x: [-0.03, 0.02], y: [0.25, 0.3]}
  plate_1: {x: [0.0, 0.05], y: [-0.02, 0.02]}
goal:
  - in cookies_1 basket_1_contain_region
  - in popcorn_1 basket_1_contain_region
  - in macaroni_and_cheese_1 basket_1_contain_region
  - on glazed_rim_porcelain_ramekin_1 plate_1
