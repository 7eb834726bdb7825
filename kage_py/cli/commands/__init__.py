"""The commands, grouped by what they start from. `cli/main.py` lists them."""
