//! The client's side of a rollback room: the final state, and a guess at the present.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Action, Event, Fault, Frame, Pace, PlayerId, Players, Simulation, Snapshot, Step,
    canonical_order,
};

/// A game, and how far it has run.
struct Run<S> {
    simulation: S,
    frame: Frame,
    players: Players,
}

impl<S: Simulation> Run<S> {
    fn step(&mut self, events: Vec<Event>) -> Result<(), Fault> {
        let step = Step::take(self.frame, events, canonical_order, &mut self.players);
        self.frame += 1;
        self.simulation.step(&step)
    }
}

/// Keeps a copy of the server's final state, and predicts the present from it.
///
/// Events only mark the prediction as stale. The work is done in [`predict`](Self::predict), once
/// however many arrived, and never for more than two seconds' worth of frames.
pub struct Predictor<S> {
    me: PlayerId,
    /// The frame of our own join, if it is still to be run.
    joined: Frame,
    max_depth: Frame,
    settled: Run<S>,
    guessed: Run<S>,
    stale: bool,
    last_rollback: Frame,
    /// Events whose frames are certain, in order of arrival.
    events: BTreeMap<Frame, Vec<Event>>,
    /// Our own events that the server has not yet counted, with their numbers.
    unsettled: VecDeque<(u64, Event)>,
}

impl<S: Simulation> Predictor<S> {
    /// A predictor for player `me`, which needs two instances of the game and then a snapshot.
    pub fn new(me: PlayerId, frame_rate: u32, simulations: [S; 2]) -> Self {
        let [settled, guessed] =
            simulations.map(|simulation| Run { simulation, frame: 0, players: Players::new() });
        Self {
            me,
            joined: 0,
            // A healthy link leaves the final state two to three half seconds back.
            max_depth: 4 * Pace::native(frame_rate).past_frames,
            settled,
            guessed,
            stale: true,
            last_rollback: 0,
            events: BTreeMap::new(),
            unsettled: VecDeque::new(),
        }
    }

    /// Starts again from a snapshot that holds our first `count` messages.
    pub fn reset(&mut self, snapshot: Snapshot, count: u64) -> Result<(), Fault> {
        self.settled.simulation.load(&snapshot.state)?;
        self.settled.frame = snapshot.frame;
        self.settled.players = snapshot.players;
        self.events.clear();
        self.joined = 0;
        self.stale = true;
        self.unsettled.retain(|(number, _)| *number > count);
        snapshot.events.into_iter().for_each(|event| self.add_remote(event));
        Ok(())
    }

    /// Adds an event that the server sent.
    pub fn add_remote(&mut self, event: Event) {
        if event.player == self.me && matches!(event.action, Action::Join { .. }) {
            self.joined = event.frame;
        }
        self.stale |= event.frame < self.guessed.frame;
        self.events.entry(event.frame).or_default().push(event);
    }

    /// Adds an event of our own, which is our message with this `number`.
    pub fn add_own(&mut self, number: u64, frame: Frame, action: Action) {
        self.stale |= frame < self.guessed.frame;
        self.unsettled.push_back((number, Event { frame, player: self.me, action }));
    }

    /// Takes the server's verdict on one of our events: its frame, or none if it was refused.
    pub fn handle_verdict(&mut self, number: u64, frame: Option<Frame>) {
        let Some(at) = self.unsettled.iter().position(|(own, _)| *own == number) else { return };
        self.stale = true;
        match frame {
            Some(frame) => self.unsettled[at].1.frame = frame,
            None => drop(self.unsettled.remove(at)),
        }
    }

    /// Forgets our events that the server has not counted.
    pub fn forget_unsettled(&mut self) {
        self.stale |= !self.unsettled.is_empty();
        self.unsettled.clear();
    }

    /// Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
    pub fn handle_notice(&mut self, frame: Frame, count: u64) -> Result<(), Fault> {
        while let Some((_, event)) = self.unsettled.pop_front_if(|(number, _)| *number <= count) {
            self.events.entry(event.frame).or_default().push(event);
        }
        self.stale |= self.unsettled.iter().any(|(_, event)| event.frame < frame);
        while self.settled.frame < frame {
            let events = self.events.remove(&self.settled.frame).unwrap_or_default();
            self.settled.step(events)?;
        }
        Ok(())
    }

    /// The frame of the final state.
    pub fn final_frame(&self) -> Frame {
        self.settled.frame
    }

    /// The final state, which must equal the server's.
    pub fn final_state(&mut self) -> &mut S {
        &mut self.settled.simulation
    }

    /// How many frames the latest rollback ran again.
    pub fn last_rollback(&self) -> Frame {
        self.last_rollback
    }

    /// The best guess at state `frame`, and the frame reached: the prediction stands still once it
    /// is two seconds past the final state, and is never from before our own join.
    pub fn predict(&mut self, frame: Frame) -> Result<(Frame, &mut S), Fault> {
        let start = self.settled.frame;
        let target = frame.max(self.joined + 1).clamp(start, start + self.max_depth);
        if self.stale || !(start..=target).contains(&self.guessed.frame) {
            self.last_rollback = self.guessed.frame.min(target).saturating_sub(start);
            self.guessed.simulation.copy_from(&mut self.settled.simulation)?;
            self.guessed.frame = start;
            self.guessed.players.clone_from(&self.settled.players);
            self.stale = false;
        }
        while self.guessed.frame < target {
            let events = self.guess_events(self.guessed.frame);
            self.guessed.step(events)?;
        }
        Ok((target, &mut self.guessed.simulation))
    }

    /// The events of `frame`, with our unsettled ones where the server would put them at best.
    fn guess_events(&self, frame: Frame) -> Vec<Event> {
        let mut events = self.events.get(&frame).cloned().unwrap_or_default();
        let floor = self.settled.frame.max(self.joined);
        let (mut input, mut command) = (floor, floor);
        for (_, event) in &self.unsettled {
            let previous =
                if matches!(event.action, Action::Input(_)) { &mut input } else { &mut command };
            *previous = event.frame.max(*previous);
            if *previous == frame {
                events.push(Event { frame, ..event.clone() });
            }
        }
        events
    }
}
