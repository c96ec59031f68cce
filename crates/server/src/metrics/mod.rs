//! The node's figures. Their only label is the protocol, so the number of series is fixed.
//!
//! Each service counts for itself. The [`Monitor`] reads all those counters into [`Figures`], which
//! the dashboard gets as JSON and Prometheus as text.

mod figures;
mod history;
mod monitor;
mod process;
mod prometheus;

pub use figures::Figures;
pub use history::Point;
pub use monitor::Monitor;
