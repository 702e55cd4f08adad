"""The commands. Each checks what is cheap to check before it reads or fits anything."""
