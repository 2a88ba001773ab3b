"""Four well-known methods of neuroevolution and genetic programming, as plugins."""
