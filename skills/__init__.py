"""Atomic skills: their kinds, reaching, interaction, verification and the scripted teacher."""
