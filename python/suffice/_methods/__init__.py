"""The estimators. Each declares its arguments and attributes; the mathematics is in Rust."""
