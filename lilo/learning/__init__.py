"""Making demonstrations and training data."""
