"""Batches, cross-validation, group statistics and reports."""
