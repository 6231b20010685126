"""The library's only use of Slicer and Qt."""
