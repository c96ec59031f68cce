//! One app's connection. It answers the lobby's requests, and passes all others to its room.

use std::convert::Infallible;
use std::fmt::Display;

use thinwire_noita::{Inbound, NoitaRoom, Options, Request, pb, reply};
use thinwire_rooms::{SendPermit, User};

use super::host::NoitaHost;
use crate::host::{RoomHandle, Visit};
use crate::net::{Connection, End, Received, SHARE_BYTES};
use crate::node::{Dialect, Notice};

/// Checking and copying more than this would hold up the thread's other connections.
const BLOCKING_BYTES: usize = 1 << 20;

/// What a join is charged for its answer, which has every member's list of mods.
const JOIN_BYTES: usize = SHARE_BYTES / 4;

const NO_ROOM: &str = "That room no longer exists.";

pub struct Session {
    connection: Connection,
    user: User,
    /// The server's address as this user reached it, for the links in their rooms.
    origin: String,
    visit: Option<Visit<NoitaRoom>>,
}

impl Session {
    pub fn new(connection: Connection, user: User, origin: String) -> Self {
        Self { connection, user, origin, visit: None }
    }

    pub async fn run(mut self) -> End {
        let Err(end) = self.serve().await;
        end
    }

    /// The rare steps are boxed, so that an idle connection's future does not hold room for them.
    async fn serve(&mut self) -> Result<Infallible, End> {
        Box::pin(self.take_over()).await;
        loop {
            let Some(inbound) = self.receive().await? else { continue };
            self.connection.count(inbound.weight() - 1.0)?;
            match (inbound, &self.visit) {
                (Inbound::Nothing, _) => {}
                (Inbound::List, _) => Box::pin(self.list()).await,
                (Inbound::Create(wanted), _) => {
                    if let Err(reason) = Box::pin(self.create(&wanted)).await {
                        self.connection.link.send(reply::create_failed(&reason), None);
                    }
                }
                (Inbound::Join(wanted), _) => {
                    if let Err(reason) = Box::pin(self.join(wanted)).await {
                        self.connection.link.send(reply::join_failed(&reason), None);
                    }
                }
                (Inbound::Room(Request::Leave), _) => self.leave().await,
                (Inbound::Room(request), Some(visit)) => {
                    visit.forward(&self.connection, request).await
                }
                (Inbound::Room(_), None) => self.connection.ignore(&"its sender is in no room"),
            }
        }
    }

    /// None for a message that is ignored.
    async fn receive(&mut self) -> Result<Option<Inbound>, End> {
        let Received::Binary(envelope) = self.connection.receive().await? else {
            self.connection.ignore(&"it is text");
            return Ok(None);
        };
        if envelope.len() > self.connection.node.config.limits.warn_message_bytes {
            tracing::warn!(parent: &self.connection.span, bytes = envelope.len(), "a message is near the size limit");
        }
        let parse = || Inbound::parse(&envelope, &self.user.id);
        let parsed =
            if envelope.len() > BLOCKING_BYTES { crate::host::blocking(parse) } else { parse() };
        Ok(parsed.inspect_err(|why| self.connection.ignore(why)).ok())
    }

    /// Takes any seat of the user's before their last connection ends, which would give it up.
    async fn take_over(&mut self) {
        let (node, user) = (self.connection.node.clone(), &self.user.id);
        let at = self.connection.identify(&self.user);
        if let Some(room) =
            node.noita.find(|listing| listing.members.iter().any(|member| member.id == *user))
        {
            let visit = self.visit.insert(Visit::new(room, &self.connection));
            visit.ask(Request::Adopt(user.clone())).await;
        }
        node.publish(Notice::NoitaConnected { user: user.clone(), at });
    }

    async fn list(&self) {
        let rooms = self.connection.node.rooms(Dialect::Noita).list();
        let list = reply::room_list(rooms.iter().map(|room| (room.id.as_str(), &room.listing)));
        self.connection.reply(list).await;
    }

    async fn create(&mut self, wanted: &pb::RoomCreate) -> Result<(), String> {
        let node = self.connection.node.clone();
        if node.config.noita.dev_mode && !self.user.privileged {
            return Err("Only privileged users can create rooms on this server.".into());
        }
        let options = Options::new(wanted, &self.user).map_err(|error| error.to_string())?;
        let id = room_id();
        let vacancy = node.noita.reserve(&node, &id).await.map_err(sentence)?;
        self.leave().await;
        let room = NoitaRoom::new(id.clone(), rand::random(), self.user.clone(), options);
        let room = room.recorded(node.recordings.is_some());
        let room = vacancy.open(room, NoitaHost::new(node, id, self.origin.clone()));
        self.enter(room, String::new(), None).await
    }

    /// A refusal leaves the user in the room that they were in.
    async fn join(&mut self, wanted: pb::JoinRoom) -> Result<(), String> {
        let permit = self.connection.reserve(JOIN_BYTES).await;
        let node = &self.connection.node;
        let room = node.noita.locate(node, &wanted.id).await.map_err(sentence)?.ok_or(NO_ROOM)?;
        if self.visit.as_ref().is_some_and(|visit| !visit.room.is(&room)) {
            let knock = Request::Knock(self.user.clone(), wanted.password.clone());
            Visit::new(room.clone(), &self.connection)
                .ask(knock)
                .await
                .ok_or(NO_ROOM)?
                .map_err(sentence)?;
            self.leave().await;
        }
        self.enter(room, wanted.password, Some(permit)).await
    }

    async fn enter(
        &mut self,
        room: RoomHandle<NoitaRoom>,
        password: String,
        permit: Option<SendPermit>,
    ) -> Result<(), String> {
        let visit = self.visit.get_or_insert_with(|| Visit::new(room, &self.connection));
        let join = visit.ask_charged(Request::Join(self.user.clone(), password), permit);
        join.await.ok_or(NO_ROOM)?.map_err(sentence)
    }

    /// Waits for the room's last word, so that it cannot come after the next room's first.
    async fn leave(&mut self) {
        if let Some(visit) = self.visit.take() {
            visit.ask(Request::Leave).await;
        }
    }
}

/// A random UUID, as the app is used to.
fn room_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The app shows a reason by itself in a dialog.
fn sentence(error: impl Display) -> String {
    let text = error.to_string();
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}
