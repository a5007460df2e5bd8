"""The shell commands of scripts and notebooks."""
