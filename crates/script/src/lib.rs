//! JavaScript games for Thinwire, on QuickJS.
