version: 1
instruction: Put the butter away
arena: living_room
objects:
  wooden_cabinet_1: {x: [0, 0.01], y: [0.3, 0.31], yaw: [-0.05, 0.05]}
  plate_1: {x: [-0.05, 0], y: [-0.25, -0.2]}
  butter_1: {on: plate_1}
  cream_cheese_1: {in: wooden_cabinet_1_top_region}
unplaced: [milk_1]
zones:
  aside: {x: [-0.1, 0], y: [-0.1, 0]}
start:
  - open wooden_cabinet_1_top_region
goal:
  - in butter_1 wooden_cabinet_1_top_region
  - on plate_1 aside
orders:
  usual:
    - pick butter_1
    - place_in butter_1 wooden_cabinet_1_top_region
    - push plate_1 aside
instructions:
  usual: Butter first
