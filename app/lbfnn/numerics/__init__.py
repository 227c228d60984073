"""Arrays in, arrays out: kernels, conditioning, and one training module per variant."""
