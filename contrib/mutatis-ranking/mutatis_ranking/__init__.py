"""A selector and a controller that go by ranks."""
