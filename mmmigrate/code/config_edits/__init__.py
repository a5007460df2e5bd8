"""What a script does to a config, and the statements that do the same to the migrated config."""
