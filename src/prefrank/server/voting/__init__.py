"""The site where judges vote."""
