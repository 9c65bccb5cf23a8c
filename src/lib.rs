//! The Pyroclast runtime.
