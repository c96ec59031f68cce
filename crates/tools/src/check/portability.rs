//! Warns of rules that would behave differently in another engine, or after a round trip through
//! JSON.

use std::collections::HashSet;

use anyhow::{Result, bail};
use thinwire_rollback::{Fault, Step};
use thinwire_script::{Finding, Game, GameSimulation, Printer, Probe, printable};

use super::messages::describe_difference;

/// Follows the server's simulation with a [`Probe`], and prints each warning once.
pub struct Portability {
    /// None after a fault.
    probe: Option<Probe>,
    /// The warning about the probe's fault. It is printed only if the other runtimes finish the
    /// room.
    stop: Option<String>,
    print: Printer,
    printed: HashSet<String>,
    has_named_an_object: bool,
}

impl Portability {
    pub fn new(print: Printer) -> Self {
        Self { probe: None, stop: None, print, printed: HashSet::new(), has_named_an_object: false }
    }

    pub fn start_room(&mut self, game: &Game, seed: u32, state: &str) {
        let started = Probe::start(game, seed, state);
        self.probe = started.inspect_err(|fault| self.note_stop("on loading", fault)).ok();
    }

    /// Plays the step that `server` has just played.
    pub fn follow(&mut self, step: &Step, server: &mut GameSimulation) -> Result<()> {
        let (Some(probe), frame) = (&mut self.probe, step.frame) else { return Ok(()) };
        let findings = probe.step(step, server).unwrap_or_else(|fault| {
            self.probe = None;
            self.note_stop(&format!("on frame {frame}"), &fault);
            Vec::new()
        });
        for finding in findings {
            match finding {
                Finding::Hazard(fault) => self.warn(fault.split_stack().0.to_string()),
                Finding::Altered(_) if self.has_named_an_object => {}
                Finding::Altered(what) => {
                    self.has_named_an_object = true;
                    self.warn(format!(
                        "after frame {frame}, {what}. Saving makes a plain object of it, so the \
                         rules must not depend on that"
                    ));
                }
                Finding::NegativeZero { places, expected, found } => {
                    let Some(difference) = describe_difference(&expected, &found) else { continue };
                    bail!(
                        "frame {frame} came out differently once -0 was saved as 0: {difference}\n\
                         -0 was last in {}. Dividing by it, or Object.is, tells it from 0. Store \
                         `x + 0`, which is never -0",
                        places.join(", ")
                    );
                }
            }
        }
        Ok(())
    }

    /// Ends a room in which the other runtimes found no fault.
    pub fn pass_room(&mut self) {
        if let Some(warning) = self.stop.take() {
            self.warn(warning);
        }
    }

    /// Notes a fault in the probe. Its hooks cost time and stack, so the game may not be to blame.
    fn note_stop(&mut self, when: &str, fault: &Fault) {
        self.stop = Some(format!(
            "the rules failed {when}, but only with their built-ins watched and -0 saved as 0: {}\n\
             The rest of that room is unchecked for differences between engines",
            fault.split_stack().0
        ));
    }

    fn warn(&mut self, warning: String) {
        if !self.printed.contains(&warning) {
            (self.print)(&printable(&format!("warning: {warning}")));
            self.printed.insert(warning);
        }
    }
}
