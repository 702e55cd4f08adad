"""EigenRank and its kernels."""
