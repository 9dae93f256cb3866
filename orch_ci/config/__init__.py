"""From configuration files to typed, frozen models, and the problems in them with their positions."""
