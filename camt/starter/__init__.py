"""From a user's file to a first recipe."""
