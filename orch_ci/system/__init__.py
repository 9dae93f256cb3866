"""This machine: processes, their environment, and what must not leave it."""
