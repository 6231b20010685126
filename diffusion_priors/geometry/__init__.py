"""Volumes, distances, surfaces and alignment, in LPS millimetres."""
