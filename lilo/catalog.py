"""Facts about LIBERO's arenas and objects that a task is checked against, without starting the simulator."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from skills.kinds import Kind


@dataclass(frozen=True)
class Arena:
    problem: str  # LIBERO's name for it
    table: str


@dataclass(frozen=True)
class Category:
    """`parts` maps a name's suffix ("" for the thing itself) to the skills it is the goal of, with their wording."""

    label: str
    parts: Mapping[str, Mapping[Kind, str]] = field(default_factory=dict)
    fixture: bool = False
    symmetry: Mapping[str, int] = field(default_factory=dict)  # by suffix: the turns about z that leave a part as it is


ARENAS = {
    "kitchen": Arena("LIBERO_Kitchen_Tabletop_Manipulation", "kitchen_table"),
    "living_room": Arena("LIBERO_Living_Room_Tabletop_Manipulation", "living_room_table"),
}

_ROUND = 16
_CABINET = Category(
    "cabinet",
    {"top_side": {Kind.PLACE_ON: "on top of the cabinet"}}
    | {
        f"{level}_region": {
            Kind.PLACE_IN: f"in {level} drawer of the cabinet",
            Kind.CLOSE: f"the {level} drawer of the cabinet",
        }
        for level in ("top", "middle", "bottom")
    },
    fixture=True,
)
_PLAIN = (
    "alphabet_soup bbq_sauce black_book cookies ketchup macaroni_and_cheese milk "
    "moka_pot orange_juice popcorn salad_dressing tomato_sauce wine_bottle yellow_book"
)
CATEGORIES = {name: Category(name.replace("_", " ")) for name in _PLAIN.split()} | {
    "akita_black_bowl": Category("black bowl", {"": {Kind.PLACE_ON: "on the black bowl"}}, symmetry={"": _ROUND}),
    "basket": Category("basket", {"contain_region": {Kind.PLACE_IN: "in the basket"}}, symmetry={"contain_region": 4}),
    "butter": Category("butter", symmetry={"": 2}),
    "chocolate_pudding": Category("chocolate pudding", symmetry={"": 2}),
    "cream_cheese": Category("cream cheese", symmetry={"": 2}),
    "chefmate_8_frypan": Category("frying pan"),
    "flat_stove": Category(
        "stove",
        {"": {Kind.TURN_ON: "the stove"}, "cook_region": {Kind.PLACE_ON: "on the stove"}},
        fixture=True,
        symmetry={"cook_region": 4},
    ),
    "glazed_rim_porcelain_ramekin": Category("ramekin"),
    "plate": Category("plate", {"": {Kind.PLACE_ON: "on the plate"}}, symmetry={"": _ROUND}),
    "porcelain_mug": Category("white mug"),
    "red_coffee_mug": Category("red mug"),
    "white_bowl": Category("white bowl"),
    "white_cabinet": _CABINET,
    "white_yellow_mug": Category("yellow and white mug"),
    "wooden_cabinet": _CABINET,
    "wooden_tray": Category("tray", {"contain_region": {Kind.PLACE_IN: "in the tray"}}),
}


def category_of(name: str) -> str:
    """`alphabet_soup_2` is an `alphabet_soup`."""
    return name.rpartition("_")[0]


def symmetry_of(name: str) -> int:
    """Of an object, or of a part such as `basket_1_contain_region`."""
    match = re.fullmatch(r"([a-z_]+)_\d+_?(.*)", name)
    return CATEGORIES[match[1]].symmetry.get(match[2], 1) if match and match[1] in CATEGORIES else 1
