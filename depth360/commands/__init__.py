"""One file for each command. `depth360/__main__.py` lists them."""
