//! Thinwire's membership, interest and paced delivery.
