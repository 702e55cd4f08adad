"""Model files: one ``.npz`` with a JSON header and plain arrays, and no pickle."""

from prefrank.model_files.archive import is_model, load, save

__all__ = ["is_model", "load", "save"]
