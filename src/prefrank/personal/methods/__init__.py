"""A module or package for each personal method, with its kernels inside."""
