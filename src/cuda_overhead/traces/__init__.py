"""Reading traces, and saying what they come to."""
