"""The plots. Importing this package needs matplotlib."""
