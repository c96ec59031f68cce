//! Players who do what the game's `bot` says, and so get past a lobby and into real play.

use std::fmt;

use anyhow::{Result, anyhow};
use thinwire_rollback::{Action, Fault, Frame, PlayerId, Step};
use thinwire_script::Bot;

use super::random_players::RandomPlayers;

/// One-in-N odds for each frame of the last third: that a given bot leaves, that a new one joins,
/// and that a bot sends a given command with a random argument.
const LEAVE_ODDS: u32 = 600;
const JOIN_ODDS: u32 = 12;
const COMMAND_ODDS: u32 = 60;

/// The game's `bot` threw, or returned what a player cannot send.
#[derive(Debug)]
pub struct BotFailure {
    player: PlayerId,
    frame: Frame,
    fault: Fault,
}

impl fmt::Display for BotFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { player, frame, fault } = self;
        write!(f, "the bot of player {player} failed on frame {frame}: {fault}")
    }
}

impl std::error::Error for BotFailure {}

/// All join on the first frame. At first nothing disturbs them, since a newcomer or a stray command
/// can keep a game in its lobby. Then they also come and go, and send what no honest player would.
pub struct BotPlayers {
    bot: Bot,
    calm_frames: Frame,
}

impl BotPlayers {
    pub fn new(bot: Bot, frames: Frame) -> Self {
        Self { bot, calm_frames: frames - frames / 3 }
    }

    pub fn is_calm(&self, frame: Frame) -> bool {
        frame < self.calm_frames
    }

    pub fn show(&mut self, state: &str) -> Result<()> {
        self.bot.show(state).map_err(|fault| anyhow!("cannot show the state to `bot`: {fault}"))
    }

    /// The room's next step. The bots were last shown the state at the start of frame `seen`.
    pub fn step(&mut self, room: &mut RandomPlayers, seen: Frame) -> Result<Step> {
        let (frame, mut actions) = (room.frame(), Vec::new());
        let is_calm = self.is_calm(frame);
        let present = room.present();
        let vacant = room.max_players() as usize - present.len();
        let joins =
            if frame == 0 { vacant } else { usize::from(!is_calm && room.one_in(JOIN_ODDS)) };
        actions.extend((0..joins.min(vacant)).map(|_| room.join()));
        for player in present {
            let mut own = Vec::new();
            // A page draws only once its player is in the state, and a bot may count on that too.
            if room.joined_on(player) < seen {
                let acted = self.bot.act(frame, player);
                own = acted.map_err(|fault| BotFailure { player, frame, fault })?;
                own.retain(|action| !matches!(action, Action::Input(input) if input == room.input_of(player)));
            }
            if !is_calm {
                for command in &room.declaration().commands {
                    let is_same = |it: &Action| matches!(it, Action::Command { name, .. } if *name == command.name);
                    if room.one_in(COMMAND_ODDS) && !own.iter().any(is_same) {
                        own.push(room.command(command));
                    }
                }
                own.extend(room.one_in(LEAVE_ODDS).then_some(Action::Leave));
            }
            actions.extend(own.into_iter().map(|action| (player, action)));
        }
        Ok(room.finish(actions))
    }
}
