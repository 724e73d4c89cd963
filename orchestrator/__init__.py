"""The state machine that sequences skills and recovers from their failures."""
