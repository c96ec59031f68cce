//! Ends a story's room, with crashes on the way, to see what became of its outcomes.

use thinwire_native::Save;
use thinwire_rooms::Control;

use super::story::Story;
use crate::harness::{Totals, ms};

/// Returns what took effect, and what the frames that stayed had asked for.
pub fn end(story: &mut Story) -> (Totals, Totals) {
    while story.net.server.stored.is_some() {
        story.net.server.control(Control::Close("the end".into()));
        let longest_ms = story.pick(&[1, 300, 3000, 30_000]);
        let until_crash = story.up_to(longest_ms);
        let server = &mut story.net.server;
        server.advance_to(server.harness.now + until_crash);
        match server.stored.as_ref().map(|bytes| Save::from_bytes(bytes).unwrap()) {
            Some(save) if save.has_ended() => {
                server.outcomes.apply(&save.outcomes().batches);
                server.stored = None;
            }
            Some(_) => {
                server.restore();
                server.advance_to(server.harness.now + ms(500));
            }
            None => {}
        }
    }
    let server = &story.net.server;
    (server.outcomes.totals.clone(), Totals::of(server.history.iter().map(|(step, _)| step)))
}
