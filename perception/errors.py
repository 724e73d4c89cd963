class PerceptionError(RuntimeError):
    """A camera, its calibration or a back end cannot be used; the message names the remedy."""
