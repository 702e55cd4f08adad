"""Bradley-Terry with a skew-symmetric term of low rank, and the search for cycles."""
