"""The commands that need only `stella`, and no simulator."""

import asyncio
import os
from collections import Counter
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import typer
from typer import Argument, Option

from lilo.display import console, progress_bar, table
from lilo.errors import InputError, choose
from lilo.runs.provenance import SHIPPED
from stella import files
from stella.demonstration import MAX_KEYFRAMES
from stella.errors import reading
from stella.lessons import read_takes, shards_in
from stella.pool import POOL_FOLDER, Pool

app = typer.Typer()


@app.command()
def annotate(
    recordings: Annotated[list[Path], Argument(help="HDF5 files, LeRobotDatasets, hand takes, or folders of them.")],
    out: Annotated[Path, Option(file_okay=False, help="The pool to make, add to or resume.")] = Path("pool"),
    vlm: Annotated[str | None, Option(help="Segment with this VLM.", show_default="gripper and motion events")] = None,
    endpoint: Annotated[str | None, Option(help="The OpenAI-compatible server of --vlm.", show_default="local")] = None,
    keyframes: Annotated[int, Option(min=2, max=MAX_KEYFRAMES, help="The most for each take.")] = MAX_KEYFRAMES,
    source: Annotated[str | None, Option(help="human or xr: use the takes as context only.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Stop after this many takes.")] = None,
) -> None:
    """Turn raw recordings into a pool of structured demonstrations."""
    from stella.annotation import grow_pool
    from stella.chat import EndpointChat, LocalChat
    from stella.segments import by_events
    from stella.sources import read_recordings
    from stella.vlm_segments import VlmSegmenter

    if endpoint and not vlm:
        raise InputError("--endpoint needs --vlm, the name of the model that it serves.")
    changes: dict[str, Any] = {"source": choose("source", source, ["human", "xr"])} if source else {}
    takes = islice(chain(*[read_recordings(path) for path in recordings]), limit)
    segmenter = VlmSegmenter(EndpointChat(vlm, endpoint) if endpoint else LocalChat(vlm)) if vlm else None
    grown = grow_pool(out, (replace(take, **changes) for take in takes), segmenter or by_events, keyframes)
    counts: Counter[str] = Counter()
    for take, outcome in progress_bar(grown, limit, "takes"):  # type: ignore[arg-type]
        counts.update([outcome, *(["blind"] if take.cameras is None else [])])
    _say(f"Added {counts['added']} demonstrations to {out}; {counts['known']} were already there.")
    if counts["blind"]:
        _say(f"{counts['blind']} takes have no camera calibration, and so no 2D paths.")
    if segmenter and segmenter.agreements:
        _say(f"The VLM's keyframes agree with the events' at F1 {mean(segmenter.agreements):.2f}.")


@app.command("pool")
def inspect_pool(
    folder: Annotated[Path, Argument(help="A pool, a checkpoint, or what `lilo collect` wrote.")],
    find: Annotated[str | None, Option(help="Only what this instruction retrieves.")] = None,
    sheet: Annotated[Path | None, Option(help="Draw a contact sheet to this PNG or JPEG file.")] = None,
    rows: Annotated[int, Option(min=1, max=200, help="Demonstrations on the sheet, evenly spread.")] = 20,
    lerobot: Annotated[Path | None, Option(help="Write the robot takes as a LeRobotDataset v3.0 here.")] = None,
) -> None:
    """List, draw or export a pool."""
    folder = folder / POOL_FOLDER if (folder / POOL_FOLDER).is_dir() else folder
    pool = Pool.load(folder)
    chosen = pool.retrieve(find) if find else list(pool)
    if not chosen:
        raise InputError(f"No demonstration in {folder} is close enough. Add one with `lilo annotate`.")
    listing = table("instruction", "source", "demonstrations")
    counts = Counter((each.instruction, each.source) for each in chosen)
    for row, count in sorted(counts.items()):
        listing.add_row(*row, str(count))
    console.print(listing)
    if sheet:
        from stella.sheet import contact_sheet

        files.refuse_existing(sheet)
        picture = contact_sheet(chosen[:: max(1, len(chosen) // rows)][:rows])
        with files.whole(sheet) as partial, reading(sheet, "End its name in .png or .jpg."):
            picture.save(partial)
        _say(f"Contact sheet: {sheet}")
    if lerobot:
        from stella.export import write_lerobot

        takes = [take for shard in shards_in(folder) for take in read_takes(shard) if take.actions is not None]
        takes = [take for take in takes if (take.instruction, take.source) in counts]
        _say(f"Episodes in {lerobot}: {len(list(progress_bar(write_lerobot(takes, lerobot), len(takes), 'takes')))}")


@app.command()
def train(
    data: Annotated[
        list[Path] | None, Argument(help="What `collect` or `annotate` wrote.", show_default="data")
    ] = None,
    out: Annotated[Path, Option(file_okay=False, help="The folder to write or resume.")] = Path("checkpoints/stella"),
    recipe: Annotated[str, Option(help="small, refine, paper, paper-joints, or a YAML file.")] = "small",
    steps: Annotated[int | None, Option(min=1, show_default="the recipe's")] = None,
    seed: Annotated[int | None, Option(min=0, show_default="the recipe's")] = None,
    changes: Annotated[list[str] | None, Option("--set", help="Change a setting, as in demo_dropout=0.5.")] = None,
) -> None:
    """Train a StellaVLA."""
    from stella.recipe import load_recipe, parse_yaml

    settings = {key: value for key, value in {"steps": steps, "seed": seed}.items() if value is not None}
    for key, equals, value in (change.partition("=") for change in changes or []):
        if not equals:
            raise InputError(f"--set {key} has no value. Write it as --set {key}=VALUE.")
        settings[key] = parse_yaml(value)
    chosen, folders = load_recipe(recipe, settings), data or [Path("data")]
    for folder in folders:
        shards_in(folder)  # refuse before the slow imports
    from stella import training
    from stella.resuming import read_record

    main = os.environ.get("RANK", "0") == "0"
    run = training.train(folders, out, chosen)
    for step, _, validation in progress_bar(run, chosen.steps - read_record(out)[0], "steps", main):
        if validation:
            _say(f"step {step}: validation loss {validation.action:.4f} on actions, {validation.language:.3f} on words")
    if main:
        _say(f"Saved. Use it with --policy {out}, or `lilo serve {out}`. Curves: tensorboard --logdir {out / 'curves'}")


@app.command()
def serve(
    checkpoint: Annotated[Path | None, Argument(help="A checkpoint folder.", show_default="the shipped one")] = None,
    pool: Annotated[list[Path] | None, Option(help="Also retrieve from this pool.")] = None,
    protocol: Annotated[str, Option(help="openpi or vla-eval.")] = "openpi",
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in; set LILO_API_KEY first.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    max_batch: Annotated[int, Option(min=1, max=256, help="Observations in one forward pass.")] = 16,
) -> None:
    """Serve a checkpoint over a websocket."""
    from stella.wire import KEY_VARIABLE

    folder, key = checkpoint or SHIPPED, os.environ.get(KEY_VARIABLE, "")
    if choose("protocol", protocol, ["openpi", "vla-eval"]) == "vla-eval" and key:
        raise InputError(f"vla-eval's protocol cannot check a key. Unset {KEY_VARIABLE}, or use openpi's.")
    from stella.inference import Stella
    from stella.server import Server

    stella, demonstrations = Stella.load(folder), Pool.load(*pool or [], folder / POOL_FOLDER)
    server: Any
    if protocol == "openpi":
        server = Server(stella, demonstrations, key, max_batch)
    else:
        try:
            from stella.harness import HarnessServer
        except ImportError:
            raise InputError('This protocol needs vla-eval. In the checkout, run: pip install ".[vla-eval]"') from None
        server = HarnessServer(stella, demonstrations, max_batch)
    try:
        asyncio.run(server.run(host, port, lambda port: _say(f"Serving {folder} at ws://{host}:{port}")))
    except* OSError:
        raise InputError(f"Cannot listen on {host}:{port}. Choose another --port or --host.") from None
    except* KeyboardInterrupt:
        _say("Stopped.")


@app.command("import-stellavla")
def import_stellavla(
    release: Annotated[Path, Argument(help="The release's `libero` or `vla-arena` folder.")],
    out: Annotated[Path, Option(help="The checkpoint folder to write.")],
    template: Annotated[Path | None, Option(help="Its prompt, in Jinja. Without one it can only be tuned.")] = None,
    backbone: Annotated[str, Option(help="Gives the tokenizer and layer sizes.")] = "Qwen/Qwen3-VL-4B-Instruct",
) -> None:
    """Convert a checkpoint that StellaVLA's authors released, with its demonstrations."""
    from stella.release import import_release

    import_release(release, out, backbone, template)
    _say(
        f"Saved. Use it with `lilo serve {out}`" if template else f"Saved. Tune it with `lilo train --set start={out}`"
    )


def _say(text: str) -> None:
    console.print(text, soft_wrap=True)
