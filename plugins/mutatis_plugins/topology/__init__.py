"""Adjacency kernels that the masked, graph and convolutional encodings share."""
