//! One simulated app in a run. It reads envelopes without decoding them, as the server does.

use std::borrow::Cow;
use std::cell::RefCell;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use prost::Message;
use thinwire_motion::compact::Coder;
use thinwire_noita::wire::{self, Field, Malformed, Value};
use thinwire_noita::{GAME_ACTION, PLAYER_MOVES};

use super::chatter::{self, CHAT, HOST_ITEM_BANK, Remark};
use super::socket::Socket;
use crate::cli::load::ledger::{Claim, Ledger};
use crate::cli::load::movement::{BATCH_PERIOD, Sightings, Tracks};
use crate::cli::load::report::{Tally, Traffic};
use crate::cli::load::run::{Bot, Place, Run};

const PLAYER_MOVE: u32 = 1;
const USER_ID: u32 = 15;
const SYSTEM_ID: &[u8] = b"-1";

/// What the apps of one room have sent.
pub struct Table {
    /// The owner's user id. The others' follow it.
    first_id: u64,
    players: usize,
    moves: Sightings<Vec<u8>>,
    remarks: Ledger<Remark>,
}

pub struct App {
    pub run: Rc<Run>,
    pub place: Place,
    pub socket: Socket,
    pub table: Rc<RefCell<Table>>,
    pub tracks: Rc<Tracks>,
    pub only_movement: bool,
}

impl App {
    /// Notes what a step sends, and returns the envelopes.
    fn post(&self, step: usize) -> Result<Vec<Vec<u8>>> {
        let (mut table, mut tally) = (self.table.borrow_mut(), self.run.tally.borrow_mut());
        let player = self.place.player;
        let frames = self.tracks.batch(player, step);
        let batch = Coder::default().encode(&frames)?;
        let body = batch.encode_to_vec();
        let mut envelopes = vec![envelope(PLAYER_MOVE, &body)];

        let start = [batch.x_init(), batch.y_init()].map(f64::from);
        let end = frames.last().map_or(start, |frame| [frame.x, frame.y]);
        table.moves.post(player, start, end, body, &mut tally);
        if self.only_movement {
            return Ok(envelopes);
        }
        for remark in chatter::remarks(player, step) {
            envelopes.push(envelope(remark.action, &remark.body));
            let echoed = remark.echoed;
            table.remarks.post(player, remark, echoed, &mut tally);
        }
        Ok(envelopes)
    }

    fn check(&self, envelope: &[u8]) {
        let (mut table, mut tally) = (self.table.borrow_mut(), self.run.tally.borrow_mut());
        let (now, place) = (Instant::now(), self.place);
        let report = |checked: Result<(), Malformed>, tally: &mut Tally| {
            if let Err(problem) = checked {
                tally.fault(|| format!("{place} got {problem}"));
            }
        };
        match game_action(envelope) {
            Ok(Some((PLAYER_MOVES, entries))) => {
                for entry in wire::fields(entries) {
                    let checked = entry.and_then(|entry| {
                        table.check_move(now, place.player, bytes(&entry)?, &mut tally)
                    });
                    report(checked, &mut tally);
                }
            }
            Ok(Some((twin, body))) => {
                let checked = table.check_remark(now, place.player, twin - 1, body, &mut tally);
                report(checked, &mut tally);
            }
            other => report(other.map(drop), &mut tally),
        }
    }
}

impl Bot for App {
    const PERIOD: Duration = BATCH_PERIOD;

    async fn listen(&mut self) -> Result<Infallible> {
        loop {
            let envelope = self.socket.receive().await?;
            self.check(&envelope);
        }
    }

    async fn act(&mut self, step: usize) -> Result<()> {
        for envelope in self.post(step)? {
            self.socket.send(envelope).await?;
        }
        Ok(())
    }

    fn traffic(&self) -> Traffic {
        self.socket.traffic
    }

    async fn leave(self) {
        self.socket.close().await;
    }
}

impl Table {
    pub fn new(players: usize, first_id: u64) -> Self {
        Self { first_id, players, moves: Sightings::new(players), remarks: Ledger::new(players) }
    }

    fn check_move(
        &mut self,
        now: Instant,
        receiver: usize,
        entry: &[u8],
        tally: &mut Tally,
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
        self.moves.receive(now, (receiver, sender), position, whole, tally).map_err(Malformed)
    }

    fn check_remark(
        &mut self,
        now: Instant,
        receiver: usize,
        action: u32,
        body: &[u8],
        tally: &mut Tally,
    ) -> Result<(), Malformed> {
        let field = |index| wire::fields(body).nth(index).ok_or(Malformed("a short message"))?;
        let (sender, added) = match action {
            HOST_ITEM_BANK => (0, 0),
            CHAT if bytes(&field(1)?)? == SYSTEM_ID => return Ok(()),
            CHAT => (self.player(bytes(&field(1)?)?)?, field(2)?.end),
            _ => (self.player(bytes(&field(0)?)?)?, field(0)?.end),
        };
        let matches = |sent: &Remark| sent.action == action && sent.twin == body[added..];
        let Claim::Owed(sent) = self.remarks.claim(receiver, sender, matches) else {
            return Err(Malformed("a message that was not sent, or not in this order"));
        };
        tally.receive(sent.item.topic, now - sent.sent_at);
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

/// The number and body of a game action, or none for news from the lobby.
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
