"""Slicer for tests: its real C++ core, real Qt, and stand-ins for the application round them.

Import `scene` (nodes only) or `app` (nodes and widgets) from `Harness.fixtures` into a test file
or a conftest. Each fixture undoes its changes to the process when the test ends.
"""
