"""Study files: the entries, judges and votes of ``prefrank collect``, in one SQLite database."""
