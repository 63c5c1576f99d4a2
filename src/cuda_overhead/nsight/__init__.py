"""Running Nsight Systems and Nsight Compute, and reading what they write."""
