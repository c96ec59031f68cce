//! Audits a room's state as it is played, for `thinwire dev`.

use std::time::Duration;

use cpu_time::ThreadTime;
use thinwire_rollback::{Fault, Frame};

use crate::audit::Audit;
use crate::diagnostics::{Printer, printable};

/// What auditing may add to the mean frame. A large state is therefore audited less often.
const TIME_PER_FRAME: Duration = Duration::from_millis(2);

pub(crate) struct StateWatch {
    warn: Printer,
    /// The next frame to audit. It is `Frame::MAX` after a finding, since later ones follow from
    /// the first.
    due: Frame,
}

impl StateWatch {
    pub(crate) fn new(warn: Printer) -> Self {
        Self { warn, due: 0 }
    }

    /// Audits the state after `frame` if an audit is due. `None` means after `setup`, which is
    /// always audited.
    pub(crate) fn after(
        &mut self,
        frame: Option<Frame>,
        audit: impl FnOnce() -> Result<Audit, Fault>,
    ) -> Result<(), Fault> {
        if frame.is_some_and(|frame| frame < self.due) {
            return Ok(());
        }
        let started = ThreadTime::now();
        let lost = audit()?.lost;
        let skipped = started.elapsed().div_duration_f64(TIME_PER_FRAME) as Frame;
        self.due = frame.map_or(0, |frame| frame + 1 + skipped);
        if let Some(lost) = lost {
            let when = frame.map_or("`setup`".into(), |frame| format!("frame {frame}"));
            (self.warn)(&printable(&describe_loss(&format!("after {when}"), &lost)));
            self.due = Frame::MAX;
        }
        Ok(())
    }
}

/// The message for an [`Audit::lost`] that was found `when`, with what to do about it.
pub fn describe_loss(when: &str, lost: &str) -> String {
    format!(
        "{when}, {lost}, which does not survive saving\nThe state travels as JSON: keep to plain \
         objects, arrays, strings, finite numbers, booleans and null"
    )
}
