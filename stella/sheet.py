"""A contact sheet: one demonstration a row, with each segment's 2D path drawn on the keyframe that it starts from."""

from collections.abc import Sequence
from itertools import zip_longest

from PIL import Image, ImageDraw

from stella.demonstration import Demonstration
from stella.pictures import resize
from stella.verbaliser import path_points

CELL, CAPTION, PATH_COLOUR = 192, 18, (0, 255, 255)


def contact_sheet(demonstrations: Sequence[Demonstration]) -> Image.Image:
    columns, row_height = max(len(each.states) for each in demonstrations), CELL + 2 * CAPTION
    sheet = Image.new("RGB", (columns * CELL, len(demonstrations) * row_height))
    for row, demonstration in enumerate(demonstrations):
        top = row * row_height
        ImageDraw.Draw(sheet).text((2, top + 2), f"{demonstration.instruction} ({demonstration.source})", font_size=13)
        texts = zip_longest(demonstration.subgoals, demonstration.paths, fillvalue="")
        for column, image in enumerate(demonstration.images):
            subgoal, path = next(texts, ("", ""))
            cell = Image.new("RGB", (CELL, CELL + CAPTION))
            cell.paste(Image.fromarray(resize(image, (CELL, CELL))))
            draw, points = ImageDraw.Draw(cell), (CELL * path_points(path)).tolist()
            draw.text((2, CELL + 2), subgoal, "silver", font_size=12)
            if points:
                draw.line(points, PATH_COLOUR, width=3)
                draw.circle(points[-1], 4, PATH_COLOUR)
            sheet.paste(cell, (column * CELL, top + CAPTION))
    return sheet
