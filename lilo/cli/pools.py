"""The commands that make and inspect pools. They need only `stella`, and no simulator."""

from collections import Counter
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

from typer import Argument, Option

from lilo.display import console, progress_bar, say, table
from lilo.errors import InputError, choose
from stella.demonstration import MAX_KEYFRAMES


def annotate(
    recordings: Annotated[list[Path], Argument(help="HDF5 files, LeRobotDatasets, hand takes, or folders of them.")],
    out: Annotated[Path, Option(file_okay=False, help="The pool to make, add to or resume.")] = Path("pool"),
    vlm: Annotated[str | None, Option(help="Segment with this VLM.", show_default="gripper and motion events")] = None,
    endpoint: Annotated[str | None, Option(help="The OpenAI-compatible server of --vlm.", show_default="local")] = None,
    keyframes: Annotated[int, Option(min=2, max=MAX_KEYFRAMES, help="The most for each take.")] = MAX_KEYFRAMES,
    source: Annotated[str | None, Option(help="human or xr: use the takes as context only.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Stop after this many takes.")] = None,
) -> None:
    from stella.annotation import grow_pool
    from stella.chat import EndpointChat
    from stella.local_chat import LocalChat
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
    say(f"Added {counts['added']} demonstrations to {out}; {counts['known']} were already there.")
    if counts["blind"]:
        say(f"{counts['blind']} takes have no camera calibration, and so no 2D paths.")
    if segmenter and segmenter.agreements:
        say(f"The VLM's keyframes agree with the events' at F1 {mean(segmenter.agreements):.2f}.")


def inspect_pool(
    folder: Annotated[Path, Argument(help="A pool, a checkpoint, or what `lilo collect` wrote.")],
    find: Annotated[str | None, Option(help="Only what this instruction retrieves.")] = None,
    sheet: Annotated[Path | None, Option(help="Draw a contact sheet to this PNG or JPEG file.")] = None,
    rows: Annotated[int, Option(min=1, max=200, help="Demonstrations on the sheet, evenly spread.")] = 20,
    lerobot: Annotated[Path | None, Option(help="Write the robot takes as a LeRobotDataset v3.0 here.")] = None,
) -> None:
    from stella import files
    from stella.errors import reading
    from stella.lessons import read_takes, shards_in
    from stella.pool import POOL_FOLDER, Pool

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
        say(f"Contact sheet: {sheet}")
    if lerobot:
        from stella.export import write_lerobot

        takes = [take for shard in shards_in(folder) for take in read_takes(shard) if take.actions is not None]
        takes = [take for take in takes if (take.instruction, take.source) in counts]
        say(f"Episodes in {lerobot}: {len(list(progress_bar(write_lerobot(takes, lerobot), len(takes), 'takes')))}")
