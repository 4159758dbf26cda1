"""Each stage timed beside its baseline. See docs/speed.md."""
