"""The one pipeline, a fitter for each method, and the model file."""
