"""From what the user gave to a recorded task."""
