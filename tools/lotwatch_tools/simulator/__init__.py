"""A seeded car park in perspective, with ground truth."""
