import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from stella import rewording
from stella.errors import StellaError
from stella.lessons import read_demonstrations, shards_in
from stella.pool import Pool

BLOCK, CUP = "put the block on the plate", "put the cup in the sink"


@pytest.fixture
def folder(pool_folder, tmp_path):
    return shutil.copytree(pool_folder, tmp_path / "pool")


def keys(demonstrations):
    return [each.key for each in demonstrations]


def test_only_the_files_of_the_instruction_asked_for_are_read(folder):
    for shard in shards_in(folder):
        if read_demonstrations(shard)[0].instruction == CUP:
            shard.write_bytes(b"damaged")
    pool = Pool.load(folder)
    assert (pool.instructions, len(pool.exact(BLOCK))) == ([BLOCK, CUP], 3)
    with pytest.raises(StellaError, match="Cannot read"):
        pool.exact(CUP)


def test_the_index_may_be_behind_ahead_or_absent_but_not_damaged(folder):
    shards_in(folder)[0].unlink()
    wanted, index = keys(Pool.load(folder)), folder / "index.jsonl"
    assert len(wanted) == 5
    index.write_text("".join(index.read_text().splitlines(keepends=True)[:2]))
    assert keys(Pool.load(folder)) == wanted
    index.write_text('["cut off')
    with pytest.raises(StellaError, match=r"index\.jsonl .* Delete it"):
        Pool.load(folder)
    index.unlink()
    assert keys(Pool.load(folder)) == keys(Pool.load(*shards_in(folder))) == wanted


def test_a_demonstration_that_was_asked_for_stays_the_same_object(pool_folder):
    pool = Pool.load(pool_folder)
    first = pool.exact(CUP)[1]
    assert pool.named(first.key) is pool.retrieve(CUP)[1] is first
    assert first in list(pool)
    assert pool.named("0123") is None


def test_only_instructions_that_the_words_allow_are_embedded(lessons, monkeypatch):
    embedded, embed = [], rewording.embed
    monkeypatch.setattr(rewording, "embed", lambda sentences: embedded.extend(sentences) or embed(sentences))
    tasks = [BLOCK, *(f"put the cup on shelf {number}" for number in range(500))]
    pool = Pool(replace(lessons[0].demonstration, instruction=task) for task in tasks)
    assert pool.retrieve("put the block on shelf 3") == embedded == []
    assert pool.retrieve("lay the block on the plate") == pool.exact(BLOCK)
    assert embedded == ["lay the block on the plate", BLOCK]
    assert not pool.retrieve("juggle several flaming torches")
    assert not any("shelf" in each for each in embedded)


def test_a_pool_answers_without_heavy_imports(pool_folder):
    code = f"""
import pathlib, sys
from stella.pool import Pool
assert Pool.load(pathlib.Path(sys.argv[1])).retrieve("lay the block on the plate")[0].instruction == {BLOCK!r}
print(*{{"scipy", "sklearn", "torch", "transformers"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code, pool_folder], text=True) == "\n"
