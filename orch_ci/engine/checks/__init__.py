"""The built-in checks, one to a file. They need no agent and no key."""
