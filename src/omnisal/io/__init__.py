"""Reading and writing pictures, gaze, maps and checkpoints."""
