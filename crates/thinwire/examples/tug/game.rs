//! The rules of a tug of war, which the server and every client run.

use serde::{Deserialize, Serialize};
use thinwire::{Game, Random, Tick};

/// How far the rope must move for a win.
const GOAL: i32 = 100;

pub struct Tug;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rope {
    /// Above zero, the player who joined first is ahead.
    pub position: i32,
    pub winner: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Hands {
    pub pull: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Feat {
    Heave,
}

impl Game for Tug {
    const DECLARATION: &str = r#"{
        "title": "Tug of war",
        "maxPlayers": 2,
        "input": { "pull": "flag" },
        "commands": { "heave": {} }
    }"#;

    type State = Rope;
    type Input = Hands;
    type Command = Feat;

    fn setup(&self, _: &mut Random) -> Rope {
        Rope::default()
    }

    fn step(&self, rope: &mut Rope, tick: &mut Tick<Self>) {
        let ([first, second], None) = (&tick.players[..], &rope.winner) else { return };
        rope.position += i32::from(first.input.pull) - i32::from(second.input.pull);
        for (player, Feat::Heave) in &tick.commands {
            let strength = 5 + tick.random.below(10) as i32;
            rope.position += if *player == first.id { strength } else { -strength };
        }
        if rope.position.abs() >= GOAL {
            rope.winner = Some(if rope.position > 0 { first } else { second }.name.to_string());
        }
    }
}
