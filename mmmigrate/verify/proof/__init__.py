"""`verify --against`: runs the old and the new project side by side, and says where they part."""
