//! Random players, who join, leave and send whatever a game's declaration allows.

use serde_json::{Value, json};
use thinwire_rollback::{
    Action, CommandDeclaration, Event, Frame, PlayerId, Players, Random, RollbackDeclaration, Step,
    canonical_order,
};

/// The most players at once, however many the game would seat.
const MAX_PLAYERS: u32 = 16;

/// The room fills and empties once in this many frames, to test every player count, including zero.
const OCCUPANCY_CYCLE_FRAMES: Frame = 600;

const NAMES: [&str; 6] = ["Player", "Guest 0042", "Player", "é😀", "<b>\"\\", "constructor"];

/// An endless series of steps, which depends only on its seed.
#[derive(Clone)]
pub struct RandomPlayers<'a> {
    declaration: &'a RollbackDeclaration,
    max_players: u32,
    random: Random,
    frame: Frame,
    players: Players,
    last_player: PlayerId,
}

impl<'a> RandomPlayers<'a> {
    pub fn new(declaration: &'a RollbackDeclaration, max_players: u32, seed: u32) -> Self {
        let (max_players, random) = (max_players.min(MAX_PLAYERS), Random::for_setup(!seed));
        Self { declaration, max_players, random, frame: 0, players: Players::new(), last_player: 0 }
    }

    /// A copy with the same players at the same frame, but different random actions from here on.
    pub fn diverge(&self) -> Self {
        let seed = self.random.clone().below(u32::MAX);
        Self { random: Random::for_frame(seed, self.frame), ..self.clone() }
    }

    pub fn step(&mut self) -> Step {
        let mut actions = Vec::new();
        let mut present: Vec<_> = self.players.keys().copied().collect();
        let is_filling = self.frame % OCCUPANCY_CYCLE_FRAMES < OCCUPANCY_CYCLE_FRAMES * 5 / 6;
        while is_filling && present.len() < self.max_players as usize && self.one_in(12) {
            self.last_player += 1;
            present.push(self.last_player);
            let name = NAMES[self.random.below(NAMES.len() as u32) as usize].into();
            let profile = self.random.below(2 * self.max_players).to_string().into();
            actions.push((self.last_player, Action::Join { name, profile }));
        }
        for player in present {
            if self.one_in(8) {
                let input = self.declaration.input.arbitrary(|levels| self.random.below(levels));
                actions.push((player, Action::Input(input)));
            }
            for command in &self.declaration.commands {
                let count = if self.one_in(15) {
                    1 + self.random.below(command.per_frame.into())
                } else {
                    0
                };
                actions.extend((0..count).map(|_| (player, self.command(command))));
            }
            if self.one_in(if is_filling { 900 } else { 15 }) {
                actions.push((player, Action::Leave));
            }
        }
        let frame = self.frame;
        self.frame += 1;
        let events = actions.into_iter().map(|(player, action)| Event { frame, player, action });
        Step::take(frame, events.collect(), canonical_order, &mut self.players)
    }

    /// A command with an arbitrary argument, since a client may send any JSON within the limit.
    fn command(&mut self, command: &CommandDeclaration) -> Action {
        let argument = match self.random.below(10) {
            0..=1 => self.random.below(self.last_player + 2).into(),
            2 => (self.random.fraction() * 2000.0 - 1000.0).into(),
            3 => json!({ "x": self.random.below(800), "y": self.random.below(600) }),
            4 => json!([self.random.below(4), self.random.below(4)]),
            5 => ["", "left", "__proto__"][self.random.below(3) as usize].into(),
            6 => self.one_in(2).into(),
            _ => Value::Null,
        };
        let json = Some(argument.to_string()).filter(|json| json.len() <= command.max_bytes);
        let argument = json.unwrap_or_default().into();
        Action::Command { name: command.name.clone(), argument, serial: 0 }
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.below(odds) == 0
    }
}
