"""A run's figures, as a summary, tables and a page."""
