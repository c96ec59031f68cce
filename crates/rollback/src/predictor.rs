//! The client's side of a rollback room: the final state, and a prediction of the present.

use std::collections::{BTreeMap, VecDeque};

use crate::{
    Action, CommandDeclaration, EffectUpdate, Effects, Event, Fault, Frame, FrameWindow,
    PlacementCursor, PlayerId, Players, Simulation, Snapshot, Step, TimelineConfig,
    canonical_order,
};

/// Making a checkpoint costs a copy, so it waits for this many rollbacks between two notices.
const ROLLBACKS_FOR_CHECKPOINT: u32 = 3;

/// Each frame's events, in order of arrival.
type Schedule = BTreeMap<Frame, Vec<Event>>;

/// One copy of the game, and the frame that it has reached.
struct Replica<S> {
    simulation: S,
    frame: Frame,
    players: Players,
}

impl<S: Simulation> Replica<S> {
    fn step(&mut self, events: Vec<Event>, effects: &mut Option<Effects>) -> Result<(), Fault> {
        let step = Step::take(self.frame, events, canonical_order, &mut self.players);
        self.frame += 1;
        self.simulation.step(&step)?;
        if let Some(effects) = effects {
            effects.record(step.frame, self.simulation.take_calls());
        }
        Ok(())
    }

    fn run_to(
        &mut self,
        frame: Frame,
        schedule: &Schedule,
        effects: &mut Option<Effects>,
    ) -> Result<(), Fault> {
        while self.frame < frame {
            self.step(schedule.get(&self.frame).cloned().unwrap_or_default(), effects)?;
        }
        Ok(())
    }

    fn copy_from(&mut self, other: &mut Self) -> Result<(), Fault> {
        self.simulation.copy_from(&mut other.simulation)?;
        self.frame = other.frame;
        self.players.clone_from(&other.players);
        Ok(())
    }
}

/// Keeps a copy of the server's final state, and predicts the present from it.
///
/// Adding an event only records it. The work is done in [`predict`](Self::predict), once however
/// many arrived, and never for more than two seconds' worth of frames.
///
/// A rollback starts from a checkpoint: a third state, which trails the present by as much as
/// events have been late. It moves on by running frames, so a rollback copies the state only once.
pub struct Predictor<S> {
    me: PlayerId,
    /// The frame of our own join, if it is still to be run.
    joined: Frame,
    frame_rate: u32,
    commands: Vec<CommandDeclaration>,
    max_depth: Frame,
    /// The final state, which is the same as the server's.
    confirmed: Replica<S>,
    /// An intermediate state to roll back to. It is valid only while it is ahead of `confirmed`.
    /// Otherwise a rollback starts from `confirmed`.
    checkpoint: Option<Replica<S>>,
    predicted: Replica<S>,
    /// How many frames before the present the checkpoint is put.
    checkpoint_lag: Frame,
    rollbacks_since_notice: u32,
    last_rollback: Frame,
    /// Events whose frames are certain.
    events: Schedule,
    /// The events that the prediction assumes, our unacknowledged ones included.
    assumed: Schedule,
    events_changed: bool,
    /// Whether the prediction is wrong from the final state on, whatever `assumed` says.
    invalid: bool,
    /// Our own events that the server has not yet acknowledged, with their numbers.
    unacknowledged: VecDeque<(u64, Event)>,
    /// The effect tracker, once the program has called `watch_effects`.
    effects: Option<Effects>,
}

impl<S: Simulation> Predictor<S> {
    /// A predictor for player `me`, which needs two instances of the game and then a snapshot. A
    /// third makes its rollbacks shorter.
    pub fn new(
        me: PlayerId,
        frame_rate: u32,
        commands: Vec<CommandDeclaration>,
        simulations: [S; 2],
        checkpoint: Option<S>,
    ) -> Self {
        let replica = |simulation| Replica { simulation, frame: 0, players: Players::new() };
        let ([confirmed, predicted], checkpoint) =
            (simulations.map(replica), checkpoint.map(replica));
        Self {
            me,
            joined: 0,
            frame_rate,
            commands,
            // On a healthy connection the final state is one to one and a half seconds old.
            max_depth: 4 * TimelineConfig::native(frame_rate).past_frames,
            confirmed,
            checkpoint,
            predicted,
            checkpoint_lag: 0,
            rollbacks_since_notice: 0,
            last_rollback: 0,
            events: Schedule::new(),
            assumed: Schedule::new(),
            events_changed: false,
            invalid: true,
            unacknowledged: VecDeque::new(),
            effects: None,
        }
    }

    /// Starts again from a snapshot that holds our first `count` messages.
    pub fn reset(&mut self, snapshot: Snapshot, count: u64) -> Result<(), Fault> {
        self.confirmed.simulation.load(&snapshot.state)?;
        self.confirmed.frame = snapshot.frame;
        self.confirmed.players = snapshot.players;
        self.effects.iter_mut().for_each(|effects| effects.reset(snapshot.frame));
        self.events.clear();
        self.assumed.clear();
        self.joined = 0;
        (self.events_changed, self.invalid) = (true, true);
        self.unacknowledged.retain(|(number, _)| *number > count);
        snapshot.events.into_iter().for_each(|event| self.add_remote(event));
        Ok(())
    }

    /// Adds an event that the server sent.
    pub fn add_remote(&mut self, event: Event) {
        if event.player == self.me && matches!(event.action, Action::Join { .. }) {
            self.joined = event.frame;
        }
        self.events_changed = true;
        self.events.entry(event.frame).or_default().push(event);
    }

    /// Adds an event of our own, which is our message with this `number`.
    pub fn add_own(&mut self, number: u64, frame: Frame, action: Action) {
        self.events_changed = true;
        self.unacknowledged.push_back((number, Event { frame, player: self.me, action }));
    }

    /// Moves one of our events to the frame that the server gave it.
    pub fn handle_moved(&mut self, number: u64, frame: Frame) {
        if let Some((_, event)) = self.unacknowledged.iter_mut().find(|(own, _)| *own == number) {
            event.frame = frame;
            self.events_changed = true;
        }
    }

    /// Forgets one of our events, which the server refused.
    pub fn handle_refused(&mut self, number: u64) {
        if let Some(at) = self.unacknowledged.iter().position(|(own, _)| *own == number) {
            self.unacknowledged.remove(at);
            self.events_changed = true;
        }
    }

    /// Forgets our events that the server has not acknowledged.
    pub fn forget_unacknowledged(&mut self) {
        self.events_changed = true;
        self.unacknowledged.clear();
    }

    /// Takes a notice: frames before `frame` are final, and the server has `count` of our messages.
    pub fn handle_notice(&mut self, frame: Frame, count: u64) -> Result<(), Fault> {
        while let Some((_, event)) =
            self.unacknowledged.pop_front_if(|(number, _)| *number <= count)
        {
            self.events.entry(event.frame).or_default().push(event);
        }
        self.events_changed = true;
        self.rollbacks_since_notice = 0;
        self.checkpoint_lag = self.checkpoint_lag * 7 / 8;
        while self.confirmed.frame < frame {
            let events = self.events.remove(&self.confirmed.frame).unwrap_or_default();
            let assumed = self.assumed.remove(&self.confirmed.frame).unwrap_or_default();
            self.invalid |= events != assumed;
            self.confirmed.step(events, &mut self.effects)?;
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
        let first_incorrect = self.reschedule();
        // Stay invalid until the prediction succeeds, since a fault leaves a state half changed.
        if std::mem::replace(&mut self.invalid, true) {
            self.checkpoint.iter_mut().for_each(|checkpoint| checkpoint.frame = 0);
            self.roll_back(None, target)?;
        } else if first_incorrect.is_some() || !(start..=target).contains(&self.predicted.frame) {
            self.roll_back(first_incorrect, target)?;
        }
        self.predicted.run_to(target, &self.assumed, &mut self.effects)?;
        self.invalid = false;
        Ok((target, &mut self.predicted.simulation))
    }

    /// Starts to keep track of the effects from `first_frame` on, unless it already does. From now
    /// on, call [`take_effects`](Self::take_effects) at least after each notice.
    pub fn watch_effects(&mut self, first_frame: Frame) {
        if self.effects.is_none() {
            (self.effects, self.invalid) = (Some(Effects::new(self.frame_rate, first_frame)), true);
        }
    }

    /// Whether it keeps track of effects.
    pub fn watches_effects(&self) -> bool {
        self.effects.is_some()
    }

    /// Predicts the `present`, and returns what has become of effects since the last call.
    pub fn take_effects(&mut self, present: Frame) -> Result<Vec<EffectUpdate>, Fault> {
        let (predicted, _) = self.predict(present)?;
        let update = |it: &mut Effects| it.update(self.confirmed.frame, predicted, present);
        Ok(self.effects.as_mut().map(update).unwrap_or_default())
    }

    /// Restarts the prediction from the checkpoint if that is still correct, or else from the final
    /// state.
    fn roll_back(&mut self, first_incorrect: Option<Frame>, target: Frame) -> Result<(), Fault> {
        let (start, reached) = (self.confirmed.frame, self.predicted.frame);
        if let Some(incorrect) = first_incorrect {
            self.rollbacks_since_notice = self.rollbacks_since_notice.saturating_add(1);
            self.checkpoint_lag = self.checkpoint_lag.max(reached - incorrect + 1);
        }
        let Some(checkpoint) = &mut self.checkpoint else {
            self.last_rollback = reached.min(target).saturating_sub(start);
            return self.predicted.copy_from(&mut self.confirmed);
        };
        if checkpoint.frame > target.min(first_incorrect.unwrap_or(target)) {
            checkpoint.frame = 0;
        }
        self.last_rollback = reached.min(target).saturating_sub(start.max(checkpoint.frame));

        let trailing = target.saturating_sub(self.checkpoint_lag);
        if checkpoint.frame <= start {
            if self.rollbacks_since_notice < ROLLBACKS_FOR_CHECKPOINT || trailing <= start {
                return self.predicted.copy_from(&mut self.confirmed);
            }
            checkpoint.copy_from(&mut self.confirmed)?;
        }
        checkpoint.run_to(trailing, &self.assumed, &mut self.effects)?;
        self.predicted.copy_from(checkpoint)
    }

    /// Rebuilds `assumed` from all known events, and returns the first predicted frame whose events
    /// have changed.
    fn reschedule(&mut self) -> Option<Frame> {
        if !std::mem::take(&mut self.events_changed) {
            return None;
        }
        let mut schedule = self.events.clone();
        for event in self.place_unacknowledged() {
            schedule.entry(event.frame).or_default().push(event);
        }
        let before = std::mem::replace(&mut self.assumed, schedule);
        let mut run = (self.confirmed.frame..self.predicted.frame).take(self.max_depth as usize);
        run.find(|frame| before.get(frame) != self.assumed.get(frame))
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
