//! The events that a room reports to the program.

use serde_json::Value;
use thinwire_native::wire::Gone;
use thinwire_rollback::EffectUpdate;
use thinwire_session::SessionEvent;

use crate::{
    Closing, EffectStatus, Emitted, Failure, Frame, GoneReason, MemberInfo, PlayerId, Refusal,
    SendId, Update,
};

/// Something that has happened in a [`Room`](crate::Room). The room already reflects it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// Someone else arrived, dropped or came back.
    Member(MemberInfo),
    /// A seat was freed.
    Gone {
        /// Whose.
        player: PlayerId,
        /// Why.
        reason: GoneReason,
    },
    /// The room's settings or its owner changed.
    Changed,
    /// Another player sent a value.
    Message {
        /// Who.
        from: PlayerId,
        /// What.
        value: Value,
    },
    /// A line of chat, perhaps our own.
    Chat {
        /// Who said it, or 0 for the server's operator.
        from: PlayerId,
        /// Their name.
        name: String,
        /// The line.
        text: String,
    },
    /// Someone's movement, as it arrived. [`Room::others`](crate::Room::others) has it smoothed.
    Motion {
        /// Whose.
        player: PlayerId,
        /// Their frames, or only their position if they are out of view.
        update: Update,
    },
    /// Another player's input, as it arrived. The room's state already takes it into account.
    Input {
        /// Whose.
        player: PlayerId,
        /// The frame on which it takes effect.
        frame: Frame,
        /// Its fields, which the declaration's `input` can unpack.
        packed: Vec<u8>,
    },
    /// An effect that the rules emitted has a new status. These are reported only after
    /// [`Room::watch_effects`](crate::Room::watch_effects).
    #[non_exhaustive]
    Effect {
        /// The effect's new status. Each status is reported at most once for an effect.
        status: EffectStatus,
        /// Its frame, which a rollback may change until it is final.
        frame: Frame,
        /// Its name, data and key.
        effect: Emitted,
    },
    /// A command, message or chat line of ours did not take effect, or may not have.
    Failed {
        /// The id that `command`, `send` or `chat` returned.
        id: SendId,
        /// Why.
        failure: Failure,
    },
    /// The server refused a kick, a ban or a change of settings.
    Refused(Refusal),
    /// Our final state differed from the server's, and is being replaced.
    Desync {
        /// The frame of the states.
        frame: Frame,
    },
    /// The connection broke for this reason, and the room is reconnecting.
    Interrupted(Closing),
    /// The room has reconnected, in the same seat.
    Resumed {
        /// Whether some messages or chat for us were lost in the gap.
        missed: bool,
    },
}

impl Event {
    /// Converts a session's event, or returns `None` for one that is internal.
    pub(crate) fn new(event: SessionEvent) -> Option<Self> {
        Some(match event {
            SessionEvent::Member(member) => Self::Member(member),
            SessionEvent::Gone(Gone { player, reason }) => Self::Gone { player, reason },
            SessionEvent::Room(_) => Self::Changed,
            SessionEvent::Message { from, json } => {
                Self::Message { from, value: serde_json::from_str(&json).ok()? }
            }
            SessionEvent::Chat { from, name, text } => Self::Chat { from, name, text },
            SessionEvent::Motion { player, update } => Self::Motion { player, update },
            SessionEvent::Input { player, frame, packed } => {
                Self::Input { player, frame, packed: packed.into() }
            }
            SessionEvent::Effect(EffectUpdate { status, frame, effect }) => {
                Self::Effect { status, frame, effect }
            }
            SessionEvent::Failed { id, failure } => Self::Failed { id, failure },
            SessionEvent::Refusal(refusal) => Self::Refused(refusal),
            SessionEvent::Checked { frame, agrees: false } => Self::Desync { frame },
            SessionEvent::Interrupted(closing) => Self::Interrupted(closing),
            SessionEvent::Resumed { missed } => Self::Resumed { missed },
            SessionEvent::Checked { agrees: true, .. }
            | SessionEvent::LoggedIn(_)
            | SessionEvent::Listing(_)
            | SessionEvent::Leaderboard(_)
            | SessionEvent::Joined
            | SessionEvent::Ended(_) => return None,
        })
    }
}
