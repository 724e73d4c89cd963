"""The error for a camera, a calibration or a back end that cannot be used."""


class PerceptionError(RuntimeError):
    """The message names the cause and the remedy."""
