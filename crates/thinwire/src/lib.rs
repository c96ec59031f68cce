//! The Thinwire server as a library, for games whose rules are in Rust.
//!
//! ```no_run
//! # async fn serve(rules: impl thinwire::Game) -> Result<(), thinwire::Error> {
//! let server = thinwire::Server::new().set("listen", "127.0.0.1:4444").game("tug", rules);
//! let running = server.start().await?;
//! println!("{}", running.url());
//! running.finished().await;
//! # Ok(())
//! # }
//! ```
//!
//! To read the server itself, start with `docs/internals/architecture.md`.

mod cli;
mod server;

#[doc(hidden)]
pub use cli::main;
pub use server::{Error, Running, Server};
pub use thinwire_rollback::{
    Call, Emitted, Frame, Game, Options, Output, Participant, PlayerId, Random, Tick,
};
