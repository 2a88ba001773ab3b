"""The built-in activations and aggregations, and the forms that tracing gives any of them."""
