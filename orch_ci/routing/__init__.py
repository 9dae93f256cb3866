"""Pure: a change or a request and a configuration in, a route out."""
