//! Runs a rollback recording's events through its rules, and checks each hash.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use thinwire_recording::{Entry, Reader};
use thinwire_rollback::{Digest, Event, Frame, Players, Simulation, Step, canonical_order};
use thinwire_script::{Game, GameSimulation};

/// A room hashes every second, so an entry this far from the last hash means that the file is
/// corrupt. Simulating up to such an entry could take days.
const MAX_GAP_FRAMES: Frame = 10_000;

/// The totals of a recording whose hashes all matched.
pub struct Verified {
    pub frames: Frame,
    pub hashes: u64,
    pub players: usize,
}

pub fn verify(reader: &mut Reader, game: &Game) -> Result<Verified> {
    let Some(Entry::Start { seed, options, frame: first, state, players }) = reader.entry()? else {
        bail!("it does not say where the game starts");
    };
    let players: Players = players.into_iter().map(|seated| seated.into_player()).collect();
    let simulation = game.simulation_with(seed, &options, state.as_deref())?;
    let mut replayer = Replayer {
        simulation,
        frame: first,
        total_players: players.len(),
        players,
        events: BTreeMap::new(),
    };
    let mut hashes = 0;
    while let Some(entry) = reader.entry()? {
        match entry {
            Entry::Events { frame, events } => {
                replayer.check_gap(frame)?;
                replayer
                    .events
                    .insert(frame, events.into_iter().map(|it| it.into_event(frame)).collect());
            }
            Entry::Hash { frame, hash } => {
                replayer.check_gap(frame)?;
                let last_verified = replayer.frame;
                replayer.play_to(frame)?;
                ensure!(
                    replayer.simulation.hash()? == Some(Digest::Word(hash)),
                    "the state at frame {frame} is not the one that the room had. They diverged after \
                     frame {last_verified}. `thinwire check` looks for the cause in the rules"
                );
                hashes += 1;
            }
            _ => {}
        }
    }
    // Also play the frames after the last hash: if the game failed, it failed in one of them.
    replayer.play_to(replayer.events.keys().next_back().map_or(0, |last| last + 1))?;
    Ok(Verified { frames: replayer.frame - first, hashes, players: replayer.total_players })
}

struct Replayer {
    simulation: GameSimulation,
    frame: Frame,
    players: Players,
    /// How many players have been in the game.
    total_players: usize,
    /// Events read but not yet played. A frame's hash is recorded after some later frames' events.
    events: BTreeMap<Frame, Vec<Event>>,
}

impl Replayer {
    fn check_gap(&self, frame: Frame) -> Result<()> {
        let is_near = (self.frame..self.frame.saturating_add(MAX_GAP_FRAMES)).contains(&frame);
        ensure!(is_near, "it is damaged: frame {frame} cannot follow frame {}", self.frame);
        Ok(())
    }

    fn play_to(&mut self, end: Frame) -> Result<()> {
        for frame in self.frame..end {
            let (events, before) =
                (self.events.remove(&frame).unwrap_or_default(), self.players.len());
            let step = Step::take(frame, events, canonical_order, &mut self.players);
            self.total_players += step.players.len() - before;
            self.simulation.step(&step).with_context(|| format!("frame {frame} failed"))?;
            self.frame = frame + 1;
        }
        Ok(())
    }
}
