"""Documents, plans, and which of a plan's tasks may run together."""
