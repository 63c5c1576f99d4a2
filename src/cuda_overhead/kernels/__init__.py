"""What a compiler and Nsight Compute say about kernels."""
