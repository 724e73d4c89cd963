"""What `--policy` names, and the demonstrations that it follows."""
