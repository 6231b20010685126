"""The tabs that both modules are made of, each with its Designer file."""
