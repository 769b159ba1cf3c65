"""What follows from a `VARProcess` alone."""
