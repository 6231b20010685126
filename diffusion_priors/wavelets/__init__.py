"""Diffusion-wavelet models of landmarks and their search (Essafi et al.)."""
