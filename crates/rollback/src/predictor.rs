//! The client's side of a rollback room: the final state, and a prediction of the present.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Action, CommandDeclaration, Event, Fault, Frame, FrameWindow, PlacementCursor, PlayerId,
    Players, Simulation, Snapshot, Step, TimelineConfig, canonical_order,
};

/// One copy of the game, and the frame that it has reached.
struct Replica<S> {
    simulation: S,
    frame: Frame,
    players: Players,
}

impl<S: Simulation> Replica<S> {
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
    frame_rate: u32,
    commands: Vec<CommandDeclaration>,
    max_depth: Frame,
    /// The final state, which is the same as the server's.
    confirmed: Replica<S>,
    predicted: Replica<S>,
    /// Whether `predicted` has run a frame whose events have since changed, and must roll back.
    stale: bool,
    last_rollback: Frame,
    /// Events whose frames are certain, in order of arrival.
    events: BTreeMap<Frame, Vec<Event>>,
    /// Our own events that the server has not yet acknowledged, with their numbers.
    unacknowledged: VecDeque<(u64, Event)>,
}

impl<S: Simulation> Predictor<S> {
    /// A predictor for player `me`, which needs two instances of the game and then a snapshot.
    pub fn new(
        me: PlayerId,
        frame_rate: u32,
        commands: Vec<CommandDeclaration>,
        simulations: [S; 2],
    ) -> Self {
        let [confirmed, predicted] =
            simulations.map(|simulation| Replica { simulation, frame: 0, players: Players::new() });
        Self {
            me,
            joined: 0,
            frame_rate,
            commands,
            // On a healthy connection the final state is one to one and a half seconds old.
            max_depth: 4 * TimelineConfig::native(frame_rate).past_frames,
            confirmed,
            predicted,
            stale: true,
            last_rollback: 0,
            events: BTreeMap::new(),
            unacknowledged: VecDeque::new(),
        }
    }

    /// Starts again from a snapshot that holds our first `count` messages.
    pub fn reset(&mut self, snapshot: Snapshot, count: u64) -> Result<(), Fault> {
        self.confirmed.simulation.load(&snapshot.state)?;
        self.confirmed.frame = snapshot.frame;
        self.confirmed.players = snapshot.players;
        self.events.clear();
        self.joined = 0;
        self.stale = true;
        self.unacknowledged.retain(|(number, _)| *number > count);
        snapshot.events.into_iter().for_each(|event| self.add_remote(event));
        Ok(())
    }

    /// Adds an event that the server sent.
    pub fn add_remote(&mut self, event: Event) {
        if event.player == self.me && matches!(event.action, Action::Join { .. }) {
            self.joined = event.frame;
        }
        self.stale |= event.frame < self.predicted.frame;
        self.events.entry(event.frame).or_default().push(event);
    }

    /// Adds an event of our own, which is our message with this `number`.
    pub fn add_own(&mut self, number: u64, frame: Frame, action: Action) {
        self.stale |= frame < self.predicted.frame;
        self.unacknowledged.push_back((number, Event { frame, player: self.me, action }));
    }

    /// Moves one of our events to the frame that the server gave it.
    pub fn handle_moved(&mut self, number: u64, frame: Frame) {
        if let Some((_, event)) = self.unacknowledged.iter_mut().find(|(own, _)| *own == number) {
            event.frame = frame;
            self.stale = true;
        }
    }

    /// Forgets one of our events, which the server refused.
    pub fn handle_refused(&mut self, number: u64) {
        if let Some(at) = self.unacknowledged.iter().position(|(own, _)| *own == number) {
            self.unacknowledged.remove(at);
            self.stale = true;
        }
    }

    /// Forgets our events that the server has not acknowledged.
    pub fn forget_unacknowledged(&mut self) {
        self.stale |= !self.unacknowledged.is_empty();
        self.unacknowledged.clear();
    }

    /// Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
    pub fn handle_notice(&mut self, frame: Frame, count: u64) -> Result<(), Fault> {
        while let Some((_, event)) =
            self.unacknowledged.pop_front_if(|(number, _)| *number <= count)
        {
            self.events.entry(event.frame).or_default().push(event);
        }
        self.stale |= self.unacknowledged.iter().any(|(_, event)| event.frame < frame);
        while self.confirmed.frame < frame {
            let events = self.events.remove(&self.confirmed.frame).unwrap_or_default();
            self.confirmed.step(events)?;
        }
        Ok(())
    }

    /// The frame of the final state.
    pub fn final_frame(&self) -> Frame {
        self.confirmed.frame
    }

    /// The final state, which must equal the server's.
    pub fn final_state(&mut self) -> &mut S {
        &mut self.confirmed.simulation
    }

    /// How many frames the latest rollback ran again.
    pub fn last_rollback(&self) -> Frame {
        self.last_rollback
    }

    /// The best guess at state `frame`, and the frame reached: the prediction stands still once it
    /// is two seconds past the final state, and is never from before our own join.
    pub fn predict(&mut self, frame: Frame) -> Result<(Frame, &mut S), Fault> {
        let start = self.confirmed.frame;
        let target = frame.max(self.joined + 1).clamp(start, start + self.max_depth);
        if self.stale || !(start..=target).contains(&self.predicted.frame) {
            self.last_rollback = self.predicted.frame.min(target).saturating_sub(start);
            self.predicted.simulation.copy_from(&mut self.confirmed.simulation)?;
            self.predicted.frame = start;
            self.predicted.players.clone_from(&self.confirmed.players);
            self.stale = false;
        }
        let mut own =
            if self.predicted.frame < target { self.place_unacknowledged() } else { Vec::new() };
        while self.predicted.frame < target {
            let frame = self.predicted.frame;
            let mut events = self.events.get(&frame).cloned().unwrap_or_default();
            events.extend(own.extract_if(.., |event| event.frame == frame));
            self.predicted.step(events)?;
        }
        Ok((target, &mut self.predicted.simulation))
    }

    /// Our unacknowledged events, each on the earliest frame that the server could give it.
    fn place_unacknowledged(&self) -> Vec<Event> {
        if self.unacknowledged.is_empty() {
            return Vec::new();
        }
        let oldest = self.confirmed.frame.max(self.joined);
        // Only the server refuses an event, so this window has no end and nothing is late for it.
        let window = FrameWindow {
            oldest,
            present: oldest,
            newest: Frame::MAX,
            frame_rate: self.frame_rate,
        };
        let mut cursor = PlacementCursor::default();
        let mut place = |event: &Event| {
            let stamp = event.frame.max(oldest);
            let Action::Command { name, .. } = &event.action else {
                return Some(cursor.place_input(stamp, &window));
            };
            let index = self.commands.iter().position(|command| command.name == *name)?;
            cursor.place_command(stamp, index, self.commands[index].per_frame, &window).ok()
        };
        // Our acknowledged commands may fill frames ahead, and later ones queue behind them.
        for event in self.events.range(oldest..).flat_map(|(_, events)| events) {
            if event.player == self.me && matches!(event.action, Action::Command { .. }) {
                place(event);
            }
        }
        let events = self.unacknowledged.iter().map(|(_, event)| event);
        events.filter_map(|event| Some(Event { frame: place(event)?, ..event.clone() })).collect()
    }
}
