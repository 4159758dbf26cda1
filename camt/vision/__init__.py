"""Pictures, frozen encoders and their features."""
