"""The commands that train, convert and serve checkpoints. They need only `stella`, and no simulator."""

import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lilo.display import progress_bar, say
from lilo.errors import InputError, choose
from lilo.paths import SHIPPED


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
    from stella.lessons import shards_in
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
            say(f"step {step}: validation loss {validation.action:.4f} on actions, {validation.language:.3f} on words")
    if main:
        say(f"Saved. Use it with --policy {out}, or `lilo serve {out}`. Curves: tensorboard --logdir {out / 'curves'}")


def serve(
    checkpoint: Annotated[Path | None, Argument(help="A checkpoint folder.", show_default="the shipped one")] = None,
    pool: Annotated[list[Path] | None, Option(help="Also retrieve from this pool.")] = None,
    protocol: Annotated[str, Option(help="openpi or vla-eval.")] = "openpi",
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in; set LILO_API_KEY first.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    max_batch: Annotated[int, Option(min=1, max=256, help="Observations in one forward pass.")] = 16,
) -> None:
    import asyncio

    from stella.extras import needs
    from stella.wire import KEY_VARIABLE

    folder, key = checkpoint or SHIPPED, os.environ.get(KEY_VARIABLE, "")
    if choose("protocol", protocol, ["openpi", "vla-eval"]) == "vla-eval" and key:
        raise InputError(f"vla-eval's protocol cannot check a key. Unset {KEY_VARIABLE}, or use openpi's.")
    from stella.inference import Stella
    from stella.pool import POOL_FOLDER, Pool
    from stella.server import Server

    stella, demonstrations = Stella.load(folder), Pool.load(*pool or [], folder / POOL_FOLDER)
    server: Any
    if protocol == "openpi":
        server = Server(stella, demonstrations, key, max_batch)
    else:
        with needs("vla-eval"):
            from stella.harness import HarnessServer
        server = HarnessServer(stella, demonstrations, max_batch)
    try:
        asyncio.run(server.run(host, port, lambda port: say(f"Serving {folder} at ws://{host}:{port}")))
    except* OSError:
        raise InputError(f"Cannot listen on {host}:{port}. Choose another --port or --host.") from None
    except* KeyboardInterrupt:
        say("Stopped.")


def import_stellavla(
    release: Annotated[Path, Argument(help="The release's `libero` or `vla-arena` folder.")],
    out: Annotated[Path, Option(help="The checkpoint folder to write.")],
    template: Annotated[Path | None, Option(help="Its prompt, in Jinja. Without one it can only be tuned.")] = None,
    backbone: Annotated[str, Option(help="Gives the tokenizer and layer sizes.")] = "Qwen/Qwen3-VL-4B-Instruct",
) -> None:
    from stella.release import import_release

    import_release(release, out, backbone, template)
    say(f"Saved. Use it with `lilo serve {out}`" if template else f"Saved. Tune it with `lilo train --set start={out}`")
