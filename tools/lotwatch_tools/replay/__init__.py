"""The camera's pipeline over a recording, with its results written to files."""
