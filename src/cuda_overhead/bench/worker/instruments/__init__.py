"""What a slice is measured with. The parent imports these too, so none loads CUDA."""
