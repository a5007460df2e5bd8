"""What do a project's modules need, and what do they read like on 3.x? None of them is ever run."""
