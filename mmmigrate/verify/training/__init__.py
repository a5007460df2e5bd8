"""Whether a config trains as the recorded one did, and which of its lines is behind a difference."""
