"""One-bit matrix completion and its solver."""
