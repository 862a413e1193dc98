"""Preparing cards for cameras, and the broker that they join."""
