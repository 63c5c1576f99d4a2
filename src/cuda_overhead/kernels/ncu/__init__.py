"""Reading the profiles of Nsight Compute."""
