"""The kinds of stage, and the attempt at one."""
