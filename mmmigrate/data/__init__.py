"""What mmdet will do with a config's data, and how to mend it."""
