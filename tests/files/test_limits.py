import pytest

from lilo import InputError
from stella.errors import StellaError
from stella.yaml_reading import MAX_DEPTH, MAX_FILE_BYTES, from_yaml

YAML_FILES = ["task.yaml", "robot.yaml", "robot.calibration.yaml", "perception.yaml", "recipe.yaml"]


def test_a_file_may_be_as_large_as_the_limit_and_no_larger(written, name):
    full = written.text(name).ljust(MAX_FILE_BYTES - 1) + "\n"
    assert written.read(name, full) == written.read(name)
    with pytest.raises((InputError, StellaError), match="over the limit of 128 KiB"):
        written.read(name, full + "\n")


def test_nesting_may_be_as_deep_as_the_limit_and_no_deeper():
    assert from_yaml("[" * MAX_DEPTH + "]" * MAX_DEPTH, {})
    with pytest.raises(StellaError, match="nested too deeply"):
        from_yaml("[" * (MAX_DEPTH + 1) + "]" * (MAX_DEPTH + 1), {})


def bomb(first, each):
    """Written out, it would have billions of values."""
    return f"a0: &a0 {first}\n" + "".join(f"a{n + 1}: &a{n + 1} {each % (f'*a{n},' * 400)}\n" for n in range(4))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        *((name, bomb("[x]", "[%s]"), "once its aliases are written out") for name in YAML_FILES),
        ("task.yaml", bomb("{x: 1}", "{<<: [%s]}"), "once its aliases are written out"),
        ("task.yaml", f"a: &a {'x' * 2000}\ngoal: [{'*a,' * 100}]", "once its aliases are written out"),
        ("task.yaml", "goal: &goal [*goal]", "nested too deeply"),
        ("task.yaml", "- " * 60_000, "nested too deeply"),
        ("task.bddl", "(" * 100_000, "nested too deeply"),
    ],
    ids=lambda text: text[:16],
)
def test_a_small_file_that_stands_for_a_vast_one_is_refused(written, name, text, message):
    with pytest.raises((InputError, StellaError), match=message):
        written.read(name, text)


@pytest.mark.parametrize(
    ("name", "old", "more", "limit", "already"),
    [
        ("task.yaml", "objects:\n", "  popcorn_%d: {x: [0, 1], y: [0, 1]}\n", 128, 4),
        ("task.yaml", "zones:\n", "  zone%d: {x: [0, 1], y: [0, 1]}\n", 128, 1),
        ("task.yaml", "unplaced: [", "popcorn_%d, ", 8, 1),
        ("task.yaml", "  usual:\n", "    - open wooden_cabinet_1_top_region # %d\n", 1000, 3),
        ("task.yaml", "goal:\n", "  - on plate_1 aside # %d\n", 1000, 2),
        ("robot.yaml", "cameras:\n", "  side%d: {kind: usb, device: one}\n", 8, 2),
    ],
    ids=["objects", "zones", "unplaced", "skills", "goal", "cameras"],
)
def test_a_list_may_be_as_long_as_its_limit_and_no_longer(written, name, old, more, limit, already):
    longest = old + "".join(more % number for number in range(limit - already))
    written.changed(name, old, longest)
    with pytest.raises(InputError, match=f"over the limit of {limit} entries"):
        written.changed(name, old, longest + more % limit)


def test_a_bddl_file_with_too_many_objects_is_refused(written):
    with pytest.raises(InputError, match="line 11: It is over the limit of 128 objects"):
        written.changed("task.bddl", "moka_pot_1 -", " ".join(f"moka_pot_{n}" for n in range(5000)) + " -")
