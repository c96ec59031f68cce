//! The messages of `proto/noita.proto`, as prost generates them.

#![allow(missing_docs, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/noita.rs"));
