"""Facts about LIBERO's arenas and objects that a task is checked against, without starting the simulator."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from skills.layout import TABLE, Layout, Part


@dataclass(frozen=True)
class Arena:
    problem: str  # LIBERO's name for it
    table: str
    table_kind: str
    base_x: float  # where the robot stands
    zoned: bool = True  # whether LIBERO puts its zones at the height of its table


@dataclass(frozen=True)
class Category:
    """Each part is named by a suffix, "" for the thing itself, and names other parts likewise."""

    label: str
    parts: Mapping[str, Part] = field(default_factory=dict)
    fixture: bool = False
    flat: bool = False  # too flat to grasp
    symmetry: Mapping[str, int] = field(default_factory=dict)  # by suffix: the turns about z that leave a part as it is


def _part(door: str | None = None, under: Iterable[str] = (), **wordings: str) -> Part:
    return Part("", wordings, door, tuple(under))


def _support(label: str, flat: bool = False) -> Category:
    return Category(label, {"": _part(place_on=f"on the {label}")}, flat=flat, symmetry={"": _ROUND})


def _drawers(label: str) -> dict[str, Part]:
    drawers: dict[str, Part] = {}
    for level in ("top", "middle", "bottom"):
        name, region = f"{level} drawer of the {label}", f"{level}_region"
        drawers[region] = _part(
            region, drawers, noun="a drawer", place_in=f"in {name}", open=f"the {name}", close=f"the {name}"
        )
    return drawers


ARENAS = {
    "kitchen": Arena("LIBERO_Kitchen_Tabletop_Manipulation", "kitchen_table", "kitchen_table", -0.66),
    "living_room": Arena("LIBERO_Living_Room_Tabletop_Manipulation", "living_room_table", "living_room_table", -0.51),
    "study": Arena("LIBERO_Study_Tabletop_Manipulation", "study_table", "study_table", -0.75),
    "tabletop": Arena("LIBERO_Tabletop_Manipulation", "main_table", "table", -0.66),
    "floor": Arena("LIBERO_Floor_Manipulation", "floor", "floor", -0.6),
    "coffee_table": Arena("LIBERO_Coffee_Table_Manipulation", "coffee_table", "coffee_table", -0.51, zoned=False),
}

_ROUND = 16
_CABINET = {"top_side": _part(place_on="on top of the cabinet"), **_drawers("cabinet")}
_PLAIN = (
    "alphabet_soup bbq_sauce black_book cookies ketchup macaroni_and_cheese milk "
    "moka_pot orange_juice popcorn salad_dressing tomato_sauce wine_bottle yellow_book"
)
_SCENERY = ("basin_faucet", "faucet", "rack", "slide_cabinet", "window")  # LIBERO has no region or state for these
CATEGORIES = {
    **{name: Category(name.replace("_", " "), fixture=name in _SCENERY) for name in (*_PLAIN.split(), *_SCENERY)},
    "akita_black_bowl": _support("black bowl"),
    "basket": Category("basket", {"contain_region": _part(place_in="in the basket")}, symmetry={"contain_region": 4}),
    "bowl_drainer": Category(
        "drainer",
        {f"{side}_region": _part(place_in=f"in the {side} half of the drainer") for side in ("left", "right")},
        fixture=True,
    ),
    "butter": Category("butter", symmetry={"": 2}),
    "chocolate_pudding": Category("chocolate pudding", symmetry={"": 2}),
    "cream_cheese": Category("cream cheese", symmetry={"": 2}),
    "chefmate_8_frypan": Category("frying pan"),
    "cookies": Category("cookie box", {"": _part(place_on="on the cookie box")}, symmetry={"": 2}),
    "desk_caddy": Category(
        "caddy",
        {
            f"{side}_contain_region": _part(place_in=f"in the {side} compartment of the caddy")
            for side in ("left", "right", "front", "back")
        },
        fixture=True,
    ),
    "dining_set_group": Category("place mat", {"center_region": _part(place_on="on the place mat")}, fixture=True),
    "flat_stove": Category(
        "stove",
        {"": _part(turn_on="the stove", turn_off="the stove"), "cook_region": _part(place_on="on the stove")},
        fixture=True,
        symmetry={"cook_region": 4},
    ),
    "glazed_rim_porcelain_ramekin": _support("ramekin"),
    "microwave": Category(
        "microwave",
        {
            "": _part(open="the microwave", close="the microwave"),
            "top_side": _part(place_on="on top of the microwave"),
            "heating_region": _part("", noun="a microwave", place_in="in the microwave"),
        },
        fixture=True,
    ),
    "new_salad_dressing": Category("salad dressing bottle"),
    "plate": _support("plate", flat=True),
    "porcelain_mug": Category("white mug"),
    "red_coffee_mug": Category("red mug"),
    "short_cabinet": Category("short cabinet", _drawers("short cabinet"), fixture=True),
    "short_fridge": Category(
        "fridge",
        {
            "": _part(open="the fridge", close="the fridge"),
            **{
                f"{level}_region": _part("", noun="a fridge", place_in=f"in the {level} part of the fridge")
                for level in ("upper", "middle", "lower")
            },
        },
        fixture=True,
    ),
    "white_bowl": _support("white bowl"),
    "white_cabinet": Category("cabinet", _CABINET, fixture=True),
    "white_storage_box": Category(
        "storage box", {"top_side": _part(place_on="on top of the storage box")}, fixture=True
    ),
    "white_yellow_mug": Category("yellow and white mug"),
    "wine_rack": Category("wine rack", {"top_region": _part(place_on="on the wine rack")}, fixture=True),
    "wooden_cabinet": Category("cabinet", _CABINET, fixture=True),
    "wooden_shelf": Category(
        "bookcase",
        {
            "top_side": _part(place_on="on top of the bookcase"),
            **{
                f"{level}_region": _part(place_in=f"in the {level} bay of the bookcase")
                for level in ("top", "middle", "bottom")
            },
        },
        fixture=True,
    ),
    "wooden_tray": Category("tray", {"contain_region": _part(place_in="in the tray")}),
    "wooden_two_layer_shelf": Category(
        "shelf",
        {
            "top_side": _part(place_on="on top of the shelf"),
            "top_region": _part(place_in="in the shelf"),
            "bottom_region": _part(place_under="under the shelf"),
        },
        fixture=True,
    ),
}


def category_of(name: str) -> str:
    """`alphabet_soup_2` is an `alphabet_soup`."""
    return name.rpartition("_")[0]


def symmetry_of(name: str) -> int:
    """Of an object, or of a part such as `basket_1_contain_region`."""
    match = re.fullmatch(r"([a-z_]+)_\d+_?(.*)", name)
    return CATEGORIES[match[1]].symmetry.get(match[2], 1) if match and match[1] in CATEGORIES else 1


def make_layout(names: Iterable[str], zones: Iterable[str]) -> Layout:
    things = {name: CATEGORIES[category_of(name)] for name in names}
    parts = {zone: Part(None, {"place_on": "on the table", "push": "across the table"}) for zone in (TABLE, *zones)}
    for name, category in things.items():
        full = {suffix: f"{name}_{suffix}".rstrip("_") for suffix in ("", *category.parts)}
        for suffix, part in {"": _part(), **category.parts}.items():
            beside = {} if suffix else {"place_beside": f"beside the {category.label}"}
            door = None if part.door is None else full[part.door]
            parts[full[suffix]] = Part(name, {**part.wordings, **beside}, door, [full[each] for each in part.under])
    objects = {name: category.label for name, category in things.items() if not category.fixture}
    return Layout(objects, parts, {name for name in objects if things[name].flat})
