"""Facts about mmdet, each stated once. Nothing here imports the rest of mmmigrate."""
