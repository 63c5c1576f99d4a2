"""Running Nsight Systems, and reading what it writes."""
