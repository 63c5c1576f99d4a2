"""Where the instructions of a case go."""
