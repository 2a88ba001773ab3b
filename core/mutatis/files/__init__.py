"""Genomes as files and as payloads."""
