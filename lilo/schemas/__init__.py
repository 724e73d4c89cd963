"""JSON Schemas of the files that people write, for their editors. `python -m lilo.schemas` writes them again."""
