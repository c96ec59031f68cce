//! Whatever a predictor is told, and in whatever order, it predicts what a full replay gives.

use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use thinwire_rollback::{
    Action, CommandDeclaration, Digest, Event, Fault, Frame, Player, PlayerId, Predictor,
    Simulation, Snapshot, Step,
};

const ME: PlayerId = 1;

/// A game whose state depends on every step that it has run.
#[derive(Clone, Copy, Default)]
struct History(u64);

impl Simulation for History {
    fn step(&mut self, step: &Step) -> Result<(), Fault> {
        let mut hasher = DefaultHasher::new();
        (self.0, step.frame).hash(&mut hasher);
        for Event { player, action, .. } in &step.events {
            format!("{player} {action:?}").hash(&mut hasher);
        }
        step.players.iter().for_each(|(id, player)| (id, &player.input).hash(&mut hasher));
        self.0 = hasher.finish();
        Ok(())
    }

    fn save(&mut self) -> Result<String, Fault> {
        Ok(self.0.to_string())
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        state.parse().map(|state| self.0 = state).map_err(Fault::new)
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(None)
    }
}

/// Frames count from the present, and our own messages back from the latest.
#[derive(Clone, Debug)]
enum Call {
    Remote { frame: i64, player: PlayerId, action: Action },
    Own { frame: i64, action: Action },
    Moved { message: u64, frame: i64 },
    Refused { message: u64 },
    Forget,
    Notice { frame: i64, message: u64 },
    Snapshot { frame: i64, message: u64 },
    Predict { frame: i64 },
}

fn call() -> impl Strategy<Value = Call> {
    let frame = || prop_oneof![12 => -4..2i64, 1 => -20..10i64];
    let own = || {
        prop_oneof![
            any::<u8>().prop_map(|keys| Action::Input(vec![keys].into())),
            Just(Action::Command { name: "fire".into(), argument: "".into(), serial: 0 }),
        ]
    };
    let join = Action::Join { name: "".into(), profile: "".into() };
    let action = prop_oneof![20 => own(), 1 => Just(join), 1 => Just(Action::Leave)];
    prop_oneof![
        60 => (frame(), 1..5u32, action)
            .prop_map(|(frame, player, action)| Call::Remote { frame, player, action }),
        30 => (frame(), own()).prop_map(|(frame, action)| Call::Own { frame, action }),
        8 => (0..4u64, frame()).prop_map(|(message, frame)| Call::Moved { message, frame }),
        4 => (0..4u64).prop_map(|message| Call::Refused { message }),
        1 => Just(Call::Forget),
        8 => (-20..-8i64, 0..6u64).prop_map(|(frame, message)| Call::Notice { frame, message }),
        1 => (-30..0i64, 0..6u64).prop_map(|(frame, message)| Call::Snapshot { frame, message }),
        90 => prop_oneof![30 => 0..3i64, 1 => -10..30i64].prop_map(|frame| Call::Predict { frame }),
    ]
}

struct Client {
    predictor: Predictor<History>,
    present: Frame,
    sent: u64,
}

impl Client {
    fn new(checkpoint: Option<History>) -> Self {
        let fire = CommandDeclaration { name: "fire".into(), per_frame: 1, max_bytes: 0 };
        let predictor = Predictor::new(ME, 30, vec![fire], [History::default(); 2], checkpoint);
        let mut client = Self { predictor, present: 100, sent: 0 };
        client.apply(&Call::Snapshot { frame: -15, message: 0 });
        client
    }

    /// Does all but predict.
    fn apply(&mut self, call: &Call) {
        let Self { predictor, present, sent } = self;
        let at = |offset| present.saturating_add_signed(offset);
        match call.clone() {
            Call::Remote { frame, player, action } => {
                let frame = at(frame).max(predictor.final_frame());
                predictor.add_remote(Event { frame, player, action });
            }
            Call::Own { frame, action } => {
                *sent += 1;
                predictor.add_own(*sent, at(frame), action);
            }
            Call::Moved { message, frame } => {
                predictor.handle_moved(sent.saturating_sub(message), at(frame));
            }
            Call::Refused { message } => predictor.handle_refused(sent.saturating_sub(message)),
            Call::Forget => predictor.forget_unacknowledged(),
            Call::Notice { frame, message } => {
                predictor.handle_notice(at(frame), sent.saturating_sub(message)).unwrap();
            }
            Call::Snapshot { frame, message } => {
                let player = Player::new("".into(), "".into(), vec![].into());
                let players = (1..4).map(|id| (id, player.clone())).collect();
                let state = sent.to_string().into();
                let snapshot = Snapshot { frame: at(frame), state, players, events: Vec::new() };
                predictor.reset(snapshot, sent.saturating_sub(message)).unwrap();
            }
            Call::Predict { frame } => *present = at(frame),
        }
    }

    fn predict(&mut self) -> (Frame, u64) {
        let (frame, state) = self.predictor.predict(self.present).unwrap();
        (frame, state.0)
    }
}

#[test]
fn every_prediction_equals_a_replay_from_the_final_state() {
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(64) };
    let from_checkpoints = std::cell::Cell::new(0);
    let property = |calls: Vec<Call>| {
        let mut client = Client::new(Some(History::default()));
        for (index, call) in calls.iter().enumerate() {
            client.apply(call);
            if !matches!(call, Call::Predict { .. }) {
                continue;
            }
            // A predictor's first prediction has only the final state to start from.
            let mut fresh = Client::new(None);
            calls[..=index].iter().for_each(|call| fresh.apply(call));
            prop_assert_eq!(client.predict(), fresh.predict());
            from_checkpoints.update(|count| {
                count + u32::from((1..6).contains(&client.predictor.last_rollback()))
            });
        }
        Ok(())
    };
    TestRunner::new(config).run(&prop::collection::vec(call(), 0..300), property).unwrap();
    assert!(from_checkpoints.get() > 200, "only {from_checkpoints:?} rollbacks were short");
}
