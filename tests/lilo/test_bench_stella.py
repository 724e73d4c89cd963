"""The benchmarks of `stella`, at a tiny size."""

from lilo.bench import pool, serving, training


def measured(module):
    rows = list(module.rows(0))
    assert all(row.ours > 0 and row.other > 0 for row in rows)
    return "\n".join(row.what for row in rows)


def test_pools_and_annotation_are_timed(monkeypatch):
    for name, value in {"POOLS": [5], "TAKES": [1], "ROUNDS": 1}.items():
        monkeypatch.setattr(pool, name, value)
    said = measured(pool)
    assert all(each in said for each in ("5 in one file", "5 in a file each", "`lilo pool", "`lilo annotate`"))


def test_training_is_timed(monkeypatch):
    monkeypatch.setattr(training, "SIZES", [(4, 1, 1)])
    said = measured(training)
    assert all(each in said for each in ("step of 8 samples", "Waiting", "`lilo train"))


def test_both_protocols_are_timed(monkeypatch):
    monkeypatch.setattr(serving, "ROUNDS", 4)
    said = measured(serving)
    assert all(each in said for each in ("policy step", "openpi round trip", "10 openpi clients", "vla-eval"))
