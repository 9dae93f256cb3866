"""Who plays a role, what they are told, and how their answers are read."""
