//! Held-out performance, and the tidy table.
