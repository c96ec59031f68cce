//! What a room's owner may choose.

use thinwire_rooms::User;

use super::pb::{RoomCreate, RoomUpdate};

const MAX_TEXT_CHARS: usize = 50;
const MAX_PLAYERS_PRIVILEGED: u32 = 120;

/// Why a room cannot have these options. The text is for the player.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum OptionError {
    /// The name or the password.
    #[error("The {0} must be 1 to {MAX_TEXT_CHARS} printable characters.")]
    Text(&'static str),
    /// The size, with the most that this user may have.
    #[error("The room's size must be from 1 to {0}.")]
    Size(u32),
    /// Only privileged users name their rooms.
    #[error("You may not rename your room.")]
    Rename,
}

/// Options that have been checked against their owner's rights.
#[derive(Debug)]
pub struct Options(pub(super) RoomCreate);

impl Options {
    /// Checks and trims what a user asked for. `max_players` applies unless they are privileged.
    pub fn new(wanted: &RoomCreate, owner: &User, max_players: u32) -> Result<Self, OptionError> {
        let name = text("name", &wanted.name)?;
        Ok(Self(RoomCreate {
            name: if owner.privileged { name } else { format!("{}'s room", owner.name) },
            gamemode: wanted.gamemode,
            max_users: size(wanted.max_users, owner, max_players)?,
            password: password(&wanted.password)?,
        }))
    }
}

/// Checks and trims a change. One bad field refuses all of it.
pub(super) fn check_update(
    wanted: RoomUpdate,
    current_name: &str,
    owner: &User,
    max_players: u32,
) -> Result<RoomUpdate, OptionError> {
    let name = match wanted.name.as_deref() {
        None | Some("") => None,
        Some(name) if name == current_name => Some(name.to_owned()),
        Some(name) if owner.privileged => Some(text("name", name)?),
        Some(_) => return Err(OptionError::Rename),
    };
    Ok(RoomUpdate {
        name,
        max_users: wanted.max_users.map(|wanted| size(wanted, owner, max_players)).transpose()?,
        password: wanted.password.as_deref().map(password).transpose()?,
        ..wanted
    })
}

fn text(what: &'static str, wanted: &str) -> Result<String, OptionError> {
    let trimmed = wanted.trim();
    let fits = (1..=MAX_TEXT_CHARS).contains(&trimmed.chars().count());
    let printable = !trimmed.chars().any(char::is_control);
    (fits && printable).then(|| trimmed.to_owned()).ok_or(OptionError::Text(what))
}

fn password(wanted: &str) -> Result<String, OptionError> {
    if wanted.is_empty() { Ok(String::new()) } else { text("password", wanted) }
}

fn size(wanted: u32, owner: &User, max_players: u32) -> Result<u32, OptionError> {
    let most = if owner.privileged { MAX_PLAYERS_PRIVILEGED } else { max_players };
    (1..=most).contains(&wanted).then_some(wanted).ok_or(OptionError::Size(most))
}
