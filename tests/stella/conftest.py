import asyncio
import queue
import runpy
import threading

import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from stella.annotation import grow_pool
from stella.lessons import read_lessons, shards_in
from stella.query import Query
from stella.recipe import Recipe
from stella.sources import read_recordings
from stella.training import train


@pytest.fixture
def listen():
    """Runs a policy server on a free port, and gives its address."""
    loop, ports = asyncio.new_event_loop(), queue.Queue()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def started(server):
        asyncio.run_coroutine_threadsafe(server.run("127.0.0.1", 0, ports.put), loop)
        return f"ws://127.0.0.1:{ports.get(timeout=30)}"

    async def stop():
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=5)

    yield started
    asyncio.run_coroutine_threadsafe(stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture(scope="session")
def raw(tmp_path_factory, examples):
    """Two tasks in LIBERO's layout, three episodes each."""
    folder, write = tmp_path_factory.mktemp("raw"), runpy.run_path(examples / "libero_sample.py")["write_sample"]
    write(folder / "block_demo.hdf5", "put the block on the plate", 3)
    write(folder / "cup_demo.hdf5", "put the cup in the sink", 3)
    return folder


@pytest.fixture(scope="session")
def pool_folder(tmp_path_factory, raw):
    folder = tmp_path_factory.mktemp("pool")
    list(grow_pool(folder, read_recordings(raw)))
    return folder


@pytest.fixture(scope="session")
def lessons(pool_folder):
    found = [lesson for shard in shards_in(pool_folder) for lesson in read_lessons(shard)]
    return sorted(found, key=lambda lesson: lesson.demonstration.instruction)


@pytest.fixture(scope="session")
def ask(lessons):
    """A query about one step of one lesson, with the next lesson's demonstration."""

    def query(number=0, step=0):
        take, demonstration = lessons[number].recording, lessons[(number + 1) % len(lessons)].demonstration
        return Query(list(take.images(step)), take.states[step], take.instruction, demonstration)

    return query


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory, pool_folder):
    folder = tmp_path_factory.mktemp("checkpoint")
    list(train([pool_folder], folder, Recipe(steps=1, groups=1, samples=1)))
    return folder


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A Qwen3-VL with the 4B model's features but tiny sizes, random weights and a byte-level tokenizer."""
    folder, tokenizer = tmp_path_factory.mktemp("backbone"), Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    special = [f"<|{name}|>" for name in ("image_pad", "video_pad", "vision_start", "vision_end", "im_start", "im_end")]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=alphabet, show_progress=False)
    tokenizer.train_from_iterator(
        ["🔍", " put the block on the plate at mm, turned deg, opening move gripper"], trainer
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [4, 2, 2]}
    sizes = {"hidden_size": 32, "intermediate_size": 48, "initializer_range": 0.2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
    config = transformers.Qwen3VLConfig(
        text_config={"vocab_size": 400, "num_hidden_layers": 3, "rope_parameters": rope, **heads, **sizes},
        vision_config={"depth": 2, "num_heads": 2, "out_hidden_size": 32, "deepstack_visual_indexes": [0, 1], **sizes},
        image_token_id=0,
        video_token_id=1,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    model = transformers.Qwen3VLForConditionalGeneration(config)
    torch.nn.init.uniform_(model.model.language_model.norm.weight, 0.2, 2)  # or the head's own norm would hide it
    model.save_pretrained(folder)
    return folder
