//! A simulated Noita Together app. Like the server, it scans protobuf fields in place.

use std::borrow::Cow;
use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use prost::Message;
use thinwire_motion::compact::Coder;
use thinwire_noita::pb::{self, lobby_action::Lobby};
use thinwire_noita::wire::{self, Field, Malformed, Value};
use thinwire_noita::{GAME_ACTION, PLAYER_MOVES};

use super::game_messages::{self, CHAT, GameMessage, HOST_ITEM_BANK};
use super::socket::NoitaSocket;
use crate::load::delivery::{DeliveryMatch, DeliveryTracker};
use crate::load::driver::{Bot, BotId, LoadTest};
use crate::load::movement::{BATCH_FRAMES, BATCH_PERIOD, MovementSource, MovementTracker};
use crate::load::report::{ConnectionStats, Counters};

const PLAYER_MOVE: u32 = 1;
const USER_ID: u32 = 15;
const SYSTEM_ID: &[u8] = b"-1";

/// What the bots of one room have sent.
pub struct SentMessages {
    /// The owner's user id. The other players have the ids that follow it.
    first_id: u64,
    players: usize,
    moves: MovementTracker<Vec<u8>>,
    messages: DeliveryTracker<GameMessage>,
    /// Whether the server keeps the bank, as with `--keep-runs`. It then does not relay the
    /// owner's.
    pub server_keeps_bank: bool,
}

pub struct NoitaBot {
    pub test: Rc<LoadTest>,
    pub bot_id: BotId,
    pub socket: NoitaSocket,
    pub sent_messages: Rc<RefCell<SentMessages>>,
    pub movement_source: MovementSource,
    pub only_movement: bool,
}

impl NoitaBot {
    /// Returns the envelopes to send at this step, and records them as sent.
    fn prepare_step(&self, step: usize) -> Result<Vec<Vec<u8>>> {
        let (mut sent_messages, mut counters) =
            (self.sent_messages.borrow_mut(), self.test.counters.borrow_mut());
        let player = self.bot_id.player;
        let frames = self.movement_source.batch(player, step, BATCH_FRAMES);
        let batch = Coder::default().encode(&frames)?;
        let body = batch.encode_to_vec();
        let mut envelopes = vec![envelope(PLAYER_MOVE, &body)];

        let start = [batch.x_init(), batch.y_init()].map(f64::from);
        let end = frames.last().map_or(start, |frame| [frame.x, frame.y]);
        sent_messages.moves.record_sent(player, start, end, body, &mut counters);
        if self.only_movement {
            return Ok(envelopes);
        }
        for message in game_messages::due_at(player, step) {
            if message.action == HOST_ITEM_BANK && sent_messages.server_keeps_bank {
                continue;
            }
            envelopes.push(envelope(message.action, &message.body));
            let echoed = message.echoed;
            sent_messages.messages.record_sent(player, message, echoed, &mut counters);
        }
        Ok(envelopes)
    }

    fn check(&self, envelope: &[u8]) {
        let (mut sent_messages, mut counters) =
            (self.sent_messages.borrow_mut(), self.test.counters.borrow_mut());
        let (now, bot_id) = (Instant::now(), self.bot_id);
        let report = |checked: Result<(), Malformed>, counters: &mut Counters| {
            if let Err(problem) = checked {
                counters.count_wrong(|| format!("{bot_id} got {problem}"));
            }
        };
        match game_action(envelope) {
            Ok(Some((PLAYER_MOVES, entries))) => {
                for entry in wire::fields(entries) {
                    let checked = entry.and_then(|entry| {
                        sent_messages.check_move(now, bot_id.player, bytes(&entry)?, &mut counters)
                    });
                    report(checked, &mut counters);
                }
            }
            Ok(_) if is_kept_bank(envelope) => {}
            Ok(Some((server_action, body))) => {
                let checked = sent_messages.check_message(
                    now,
                    bot_id.player,
                    server_action - 1,
                    body,
                    &mut counters,
                );
                report(checked, &mut counters);
            }
            other => report(other.map(drop), &mut counters),
        }
    }
}

impl Bot for NoitaBot {
    fn period(&self) -> Duration {
        BATCH_PERIOD
    }

    async fn listen(&mut self) -> Result<Infallible> {
        self.socket.discards = !self.bot_id.is_probe;
        loop {
            let envelope = self.socket.receive().await?;
            self.check(&envelope);
        }
    }

    async fn act(&mut self, step: usize) -> Result<()> {
        for envelope in self.prepare_step(step)? {
            self.socket.send(envelope).await?;
        }
        Ok(())
    }

    fn stats(&self) -> ConnectionStats {
        self.socket.stats
    }

    async fn leave(mut self) {
        // Delete the room, since a kept one would outlast its owner. If this fails, the connection
        // has already ended.
        if self.bot_id.player == 0 {
            _ = self.socket.send_request(Lobby::CRoomDelete(pb::Text::default())).await;
        }
        self.socket.close().await;
    }
}

impl SentMessages {
    pub fn new(is_probe: &[bool], first_id: u64) -> Self {
        Self {
            first_id,
            players: is_probe.len(),
            moves: MovementTracker::replacing_positions(is_probe),
            messages: DeliveryTracker::new(is_probe),
            server_keeps_bank: false,
        }
    }

    fn check_move(
        &mut self,
        now: Instant,
        receiver: usize,
        entry: &[u8],
        counters: &mut Counters,
    ) -> Result<(), Malformed> {
        let (mut position, mut id, mut has_frames) = ([0.0; 2], &[][..], false);
        let mut beside_id = (entry, &[][..]);
        for field in wire::fields(entry) {
            let Field { number, value, start, end } = field?;
            match (number, value) {
                (1 | 2, Value::Float(at)) => position[number as usize - 1] = at.into(),
                (USER_ID, Value::Bytes(text)) => {
                    (id, beside_id) = (text, (&entry[..start], &entry[end..]))
                }
                _ => has_frames = true,
            }
        }
        let sender = self.player(id)?;
        if sender == receiver {
            return Ok(());
        }
        // A server may put the id anywhere. Noita Together's own puts it first.
        let whole = has_frames.then(|| match beside_id {
            (batch, []) | ([], batch) => Cow::Borrowed(batch),
            (before, after) => Cow::Owned([before, after].concat()),
        });
        self.moves.receive(now, (receiver, sender), position, whole, counters).map_err(Malformed)
    }

    fn check_message(
        &mut self,
        now: Instant,
        receiver: usize,
        action: u32,
        body: &[u8],
        counters: &mut Counters,
    ) -> Result<(), Malformed> {
        let field = |index| wire::fields(body).nth(index).ok_or(Malformed("a short message"))?;
        let (sender, added) = match action {
            HOST_ITEM_BANK => (0, 0),
            CHAT if bytes(&field(1)?)? == SYSTEM_ID => return Ok(()),
            CHAT => (self.player(bytes(&field(1)?)?)?, field(2)?.end),
            _ => (self.player(bytes(&field(0)?)?)?, field(0)?.end),
        };
        let matches =
            |sent: &GameMessage| sent.action == action && sent.relayed_body == body[added..];
        let DeliveryMatch::Expected { sent, .. } =
            self.messages.match_received(receiver, sender, matches)
        else {
            return Err(Malformed("a message that was not sent, or not in this order"));
        };
        counters.count_received(sent.item.category, now - sent.sent_at);
        Ok(())
    }

    fn player(&self, id: &[u8]) -> Result<usize, Malformed> {
        let id = str::from_utf8(id).ok().and_then(|id| id.parse::<u64>().ok());
        let player = id.and_then(|id| id.checked_sub(self.first_id)).map(|player| player as usize);
        player.filter(|player| *player < self.players).ok_or(Malformed("a stranger's message"))
    }
}

fn envelope(action: u32, body: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::open_nested(GAME_ACTION, wire::nested_size(action, body.len()), &mut out);
    wire::put_nested(action, body, &mut out);
    out
}

/// Whether this is the empty bank with which a kept run starts: no items, and no gold in field 4.
pub fn is_kept_bank(envelope: &[u8]) -> bool {
    matches!(game_action(envelope), Ok(Some((action, [0x20, 0]))) if action == HOST_ITEM_BANK + 1)
}

/// The number and body of a game action, or `None` for a lobby message.
fn game_action(envelope: &[u8]) -> Result<Option<(u32, &[u8])>, Malformed> {
    match wire::choice(envelope)? {
        Some((GAME_ACTION, action)) => wire::choice(action),
        _ => Ok(None),
    }
}

fn bytes<'a>(field: &Field<'a>) -> Result<&'a [u8], Malformed> {
    match field.value {
        Value::Bytes(bytes) => Ok(bytes),
        _ => Err(Malformed("a field of the wrong type")),
    }
}
