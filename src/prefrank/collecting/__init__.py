"""Running a study: setting it up, dealing pairs, and having a program judge them."""
