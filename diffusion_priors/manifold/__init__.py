"""Diffusion maps of shapes and their Karcher pre-images (Thorstensen et al.)."""
