"""The AgileX Piper, over CAN."""
