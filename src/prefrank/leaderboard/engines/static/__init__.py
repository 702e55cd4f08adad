"""One score for all time, by Newton's method and expectation propagation."""
