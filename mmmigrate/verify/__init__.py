"""Whether a migrated model does what the old one did: record in the old install, compare in the new."""
