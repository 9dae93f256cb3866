"""Runs a routed task: the state machine, the scheduler, and the kinds of stage."""
