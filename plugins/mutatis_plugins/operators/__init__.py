"""The built-in operators, one to a file."""
