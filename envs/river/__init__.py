"""The three river ids, over the rules in `riverworld`. See docs/river.md."""
