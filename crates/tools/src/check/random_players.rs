//! Random players, who join, leave and send whatever a game's declaration allows.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Value, json};
use thinwire_rollback::{
    Action, CommandDeclaration, Event, Frame, PlayerId, Players, Random, RollbackDeclaration, Step,
    canonical_order,
};

use super::plan::RoomPlan;
use super::saved_data::SavedData;

/// Each frame has one join attempt for each this many seats, so that large rooms fill too.
const SEATS_PER_TRY: u32 = 16;

/// The room fills and empties once in this many frames, to test every player count, including zero.
const OCCUPANCY_CYCLE_FRAMES: Frame = 600;

/// As many characters as a guest may have, since a name counts against the limits of calls and
/// listings.
const LONG_NAME: &str = "é😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀";
const NAMES: [&str; 6] = ["Player", "Guest 0042", "Player", LONG_NAME, "<b>\"\\", "constructor"];

/// An endless series of steps, which depends only on its seed.
#[derive(Clone)]
pub struct RandomPlayers<'a> {
    declaration: &'a RollbackDeclaration,
    max_players: u32,
    random: Random,
    frame: Frame,
    players: Players,
    joined_on: BTreeMap<PlayerId, Frame>,
    last_player: PlayerId,
    /// The owner in the last step.
    owner: PlayerId,
    pub saved: SavedData,
}

impl<'a> RandomPlayers<'a> {
    pub fn new(declaration: &'a RollbackDeclaration, plan: &RoomPlan) -> Self {
        let (max_players, seed, saved) = (plan.max_players, plan.seed, plan.saved.clone());
        let (random, players, joined_on) =
            (Random::for_setup(!seed), Players::new(), BTreeMap::new());
        Self {
            declaration,
            max_players,
            random,
            frame: 0,
            players,
            joined_on,
            last_player: 0,
            owner: 0,
            saved,
        }
    }

    pub fn declaration(&self) -> &'a RollbackDeclaration {
        self.declaration
    }

    pub fn max_players(&self) -> u32 {
        self.max_players
    }

    /// The frame of the next step.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    pub fn present(&self) -> Vec<PlayerId> {
        self.players.keys().copied().collect()
    }

    pub fn joined_on(&self, player: PlayerId) -> Frame {
        self.joined_on[&player]
    }

    pub fn input_of(&self, player: PlayerId) -> &Bytes {
        &self.players[&player].input
    }

    /// A copy with the same players at the same frame, but different random actions from here on.
    pub fn diverge(&self) -> Self {
        let seed = self.random.clone().below(u32::MAX);
        Self { random: Random::for_frame(seed, self.frame), ..self.clone() }
    }

    pub fn step(&mut self) -> Step {
        let mut actions = Vec::new();
        let mut present = self.present();
        let is_filling = self.frame % OCCUPANCY_CYCLE_FRAMES < OCCUPANCY_CYCLE_FRAMES * 5 / 6;
        for _ in 0..self.max_players.div_ceil(SEATS_PER_TRY) {
            while is_filling && present.len() < self.max_players as usize && self.one_in(12) {
                actions.push(self.join());
                present.push(self.last_player);
            }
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
        self.finish(actions)
    }

    /// A new player's join, for the next step.
    pub fn join(&mut self) -> (PlayerId, Action) {
        self.last_player += 1;
        self.joined_on.insert(self.last_player, self.frame);
        let name = NAMES[self.random.below(NAMES.len() as u32) as usize].into();
        // The first to join are the same users in every room, and so bring what was saved for them.
        let any_user = self.random.below(2 * self.max_players);
        let user = if self.last_player <= self.max_players { self.last_player } else { any_user };
        let profile = user.to_string().into();
        (self.last_player, Action::Join { name, profile })
    }

    /// Makes the next step of these actions, and of what the server adds to them.
    pub fn finish(&mut self, mut actions: Vec<(PlayerId, Action)>) -> Step {
        let saved = actions.iter().filter_map(|(player, action)| {
            let Action::Join { profile, .. } = action else { return None };
            Some((*player, Action::Saved(self.saved.of(profile)?)))
        });
        actions.extend(saved.collect::<Vec<_>>());
        // A room that needs an owner mostly gets the player who came first, but may get any.
        if !self.players.contains_key(&self.owner) && self.joined_on.len() > 1 && self.one_in(2) {
            let index = self.random.below(self.joined_on.len() as u32) as usize;
            actions.extend(self.joined_on.keys().nth(index).map(|&player| (player, Action::Owner)));
        }
        for (player, _) in actions.iter().filter(|(_, action)| *action == Action::Leave) {
            self.joined_on.remove(player);
        }
        let frame = self.frame;
        self.frame += 1;
        let events = actions.into_iter().map(|(player, action)| Event { frame, player, action });
        let step = Step::take(frame, events.collect(), canonical_order, &mut self.players);
        self.owner = step.owner();
        step
    }

    /// A command with an arbitrary argument, since a client may send any JSON within the limit.
    pub fn command(&mut self, command: &CommandDeclaration) -> Action {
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

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.random.below(odds) == 0
    }
}
