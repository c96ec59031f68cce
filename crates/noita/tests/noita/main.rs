//! The Noita Together protocol on a fake clock. The scenarios in `tests/noita` cover the lobby
//! through the app's own library; these cover time, order and hostile bytes.

mod bank;
mod bank_simulation;
mod drain;
mod formats;
mod game;
mod harness;
mod kept;
mod parsing;
mod play;
mod seats;
