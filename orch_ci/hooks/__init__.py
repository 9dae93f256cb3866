"""What runs inside ``git commit`` and ``git push``. A hook is offline, calls no agent, and writes no record."""
