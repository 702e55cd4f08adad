"""Blind regression and its kernels."""
