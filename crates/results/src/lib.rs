//! Where games' outcomes go: users' saved data, leaderboards, results and the webhook.
//!
//! A room keeps batches of outcomes in its save. Once that is stored, its [`Applier`] applies them,
//! and tells the room that it may forget them. Applying a batch again changes nothing, so a crash
//! at any point neither loses nor repeats an outcome. Start at [`Results`], which the rooms, the
//! lobby and the admin API of a node share.
//!
//! This crate is a part of the Thinwire server, and its API may change with any release.

mod applier;
mod archive;
mod change;
mod departures;
mod leaderboard;
mod leftovers;
mod metrics;
mod record;
mod service;
mod upkeep;
mod users;
mod webhook;

pub use applier::Applier;
pub use archive::{Delivery, DeliveryStatus, ResultData, ResultFilter, ResultPlayer, StoredResult};
pub use change::Change;
pub use leaderboard::BoardId;
pub use leftovers::apply_leftovers;
pub use metrics::ResultsMetrics;
pub use record::RecordError;
pub use service::{Results, ResultsSettings};
pub use upkeep::keep_up;
pub use users::{GameData, UserData, UserScore};
pub use webhook::{WebhookSecret, WebhookSettings};
