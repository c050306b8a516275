"""From what users hold to what Rust reads."""
