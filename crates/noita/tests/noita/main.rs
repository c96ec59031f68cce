//! The Noita Together protocol on a fake clock. The scenarios in `tests/noita` cover the lobby
//! through the app's own library; these cover time, order and hostile bytes.

mod drain;
mod formats;
mod harness;
mod parsing;
mod play;
mod seats;
