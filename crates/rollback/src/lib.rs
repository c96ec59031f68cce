//! Thinwire's rollback timeline, predictor and clock.
