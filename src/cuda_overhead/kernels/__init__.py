"""What the compiler gives a kernel, and the occupancy that follows."""
