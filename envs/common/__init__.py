"""What both halves share: kernels, the vector base, checks, drawing, files and data sets."""
