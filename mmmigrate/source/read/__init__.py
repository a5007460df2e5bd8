"""From a config's text to a tree of plain data, without running it."""
