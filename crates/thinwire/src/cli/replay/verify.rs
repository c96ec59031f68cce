//! Runs a rollback recording's events through its rules, and checks each hash.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use thinwire_rollback::{Digest, Event, Frame, Players, Simulation, Step, canonical_order};
use thinwire_script::{Game, GameSimulation};

use crate::recording::{Entry, Reader};

/// A room hashes every second, so an entry this far from the last hash is damage. Trusting it could
/// take days of frames.
const MAX_GAP_FRAMES: Frame = 10_000;

/// A recording that has been played to its end.
pub struct Verified {
    pub frames: Frame,
    pub hashes: u64,
    pub players: usize,
}

pub fn verify(reader: &mut Reader, game: &Game) -> Result<Verified> {
    let Some(Entry::Start { seed, frame: first, state, players }) = reader.entry()? else {
        bail!("it does not say where the game starts");
    };
    let players: Players = players.into_iter().map(|seated| seated.into_player()).collect();
    let simulation = game.simulation(seed, state.as_deref())?;
    let mut run =
        Run { simulation, frame: first, seen: players.len(), players, events: BTreeMap::new() };
    let mut hashes = 0;
    while let Some(entry) = reader.entry()? {
        match entry {
            Entry::Events { frame, events } => {
                run.check_near(frame)?;
                run.events
                    .insert(frame, events.into_iter().map(|it| it.into_event(frame)).collect());
            }
            Entry::Hash { frame, hash } => {
                run.check_near(frame)?;
                let agreed = run.frame;
                run.play_to(frame)?;
                ensure!(
                    run.simulation.hash()? == Some(Digest::Word(hash)),
                    "the state at frame {frame} is not the one that the room had. They parted after \
                     frame {agreed}. `thinwire check` looks for the cause in the rules"
                );
                hashes += 1;
            }
            _ => {}
        }
    }
    // No hash covers these, but a game that failed did so here.
    run.play_to(run.events.keys().next_back().map_or(0, |last| last + 1))?;
    Ok(Verified { frames: run.frame - first, hashes, players: run.seen })
}

struct Run {
    simulation: GameSimulation,
    frame: Frame,
    players: Players,
    /// How many players have been in the game.
    seen: usize,
    /// Those read and not yet played, since a hash comes after some later events.
    events: BTreeMap<Frame, Vec<Event>>,
}

impl Run {
    fn check_near(&self, frame: Frame) -> Result<()> {
        let is_near = (self.frame..self.frame.saturating_add(MAX_GAP_FRAMES)).contains(&frame);
        ensure!(is_near, "it is damaged: frame {frame} cannot follow frame {}", self.frame);
        Ok(())
    }

    fn play_to(&mut self, end: Frame) -> Result<()> {
        for frame in self.frame..end {
            let (events, before) =
                (self.events.remove(&frame).unwrap_or_default(), self.players.len());
            let step = Step::take(frame, events, canonical_order, &mut self.players);
            self.seen += step.players.len() - before;
            self.simulation.step(&step).with_context(|| format!("frame {frame} failed"))?;
            self.frame = frame + 1;
        }
        Ok(())
    }
}
