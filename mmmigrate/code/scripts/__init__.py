"""How scripts, notebooks and shell commands written for 2.x are rewritten for 3.x."""
