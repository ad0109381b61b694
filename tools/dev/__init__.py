"""The implementation of ./dev. It runs on the system Python and needs only the standard library."""
