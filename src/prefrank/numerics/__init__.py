"""Solvers, projections, the kernel decorator and the thread pool: arrays in, arrays out."""
