//! A player of the tug of war.

use std::time::Duration;

use thinwire_client::{GameRules, Room};

use crate::game::{Hands, Tug};

/// Pulls, and perhaps heaves, until someone has won. Returns their name.
pub async fn play(room: &mut Room<GameRules<Tug>>, heaves: bool) -> anyhow::Result<String> {
    let mut turns = tokio::time::interval(Duration::from_millis(200));
    loop {
        tokio::select! {
            event = room.next_event() => drop(event?),
            _ = turns.tick() => {
                // The prediction may yet be corrected, so it is good for acting on and drawing.
                let undecided = room.state()?.winner.is_none();
                room.set_input(Hands { pull: undecided })?;
                if undecided && heaves {
                    room.command("heave", ())?;
                }
                if let Some(winner) = &room.final_state()?.1.winner {
                    return Ok(winner.clone());
                }
            }
        }
    }
}
