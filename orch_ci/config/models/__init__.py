"""What each file of the configuration says, typed and frozen."""
