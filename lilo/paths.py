"""Where the shipped policy and the user's own demonstrations are."""

from pathlib import Path

SHIPPED = Path(__file__).parent / "checkpoint"
OWN_POOL = Path("lilo-pool")  # in the working folder: what `lilo teach` has added
