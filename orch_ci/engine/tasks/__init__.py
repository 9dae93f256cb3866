"""What a task is, how its events make its state, and how it is recorded and shown."""
