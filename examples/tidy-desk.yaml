# Needs the kind of skill in own_skill.py.
version: 1
instruction: straighten the book and put the mug beside it
arena: study
objects:
  black_book_1: {x: [-0.25, -0.15], y: [0.1, 0.2]}
  porcelain_mug_1: {x: [-0.25, -0.15], y: [-0.3, -0.2]}
goal:
  - straight black_book_1
  - beside porcelain_mug_1 black_book_1
