"""From tracks to scores."""
