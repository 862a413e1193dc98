"""Learning a model of normal behaviour from tracks."""
