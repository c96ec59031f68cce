//! One app's connection. It answers the lobby's requests, and passes all others to its room.

use std::convert::Infallible;
use std::sync::Arc;

use prost::Message as _;
use thinwire_host::{AnyDirectory, RoomClient, RoomHandle};
use thinwire_net::{Connection, Disconnect, Received, SENDER_BUDGET_BYTES, block_in_place};
use thinwire_noita::{
    Inbound, NoitaRoom, Options, OwnerRequest, Refusal, Relayed, Request, bank_refusal, pb, reply,
};
use thinwire_rooms::{Room, SendPermit, User};
use thinwire_store::{StoreError, StoreResult};

use super::NoitaService;
use super::host::Creator;
use super::presence::Presence;
use crate::sentence::sentence;

/// A larger message is parsed in `block_in_place`, so as not to stall the thread's other tasks.
const BLOCKING_BYTES: usize = 1 << 20;

/// What a join is charged for its answer, which has every member's list of mods. A request that may
/// be answered with a whole bank is charged the same.
const JOIN_BYTES: usize = SENDER_BUDGET_BYTES / 4;

/// A request for the bank counts as this many extra messages against the flood limit.
const BANK_WEIGHT: f64 = 20.0;

const NO_ROOM: &str = "That room no longer exists.";

pub struct Session {
    service: Arc<NoitaService>,
    connection: Connection,
    user: User,
    /// The server's address as this user reached it, for the links in their rooms.
    origin: String,
    client: Option<RoomClient<NoitaRoom>>,
    /// None until this connection has replaced the user's others.
    presence: Option<Presence>,
    /// The app's last `cReadyState`, while runs are kept and its game is open. The app sends it
    /// only once, however often it enters a room afterwards. It is kept encoded, which can be far
    /// smaller.
    open_game: Option<Vec<u8>>,
}

impl Session {
    pub fn new(
        service: Arc<NoitaService>,
        connection: Connection,
        user: User,
        origin: String,
    ) -> Self {
        Self { service, connection, user, origin, client: None, presence: None, open_game: None }
    }

    pub async fn run(mut self) -> Disconnect {
        let Err(cause) = self.serve().await;
        cause
    }

    /// The rare steps are boxed, which keeps an idle connection's future small.
    async fn serve(&mut self) -> Result<Infallible, Disconnect> {
        self.connection.identify(&self.user);
        tracing::info!(parent: &self.connection.span, "connected");
        // This fails while NATS is unreachable. It is retried, and must succeed, before the user
        // enters a room.
        let _ = Box::pin(self.take_over()).await;
        loop {
            let Some(inbound) = self.receive().await? else { continue };
            self.connection.count(inbound.weight() - 1.0)?;
            match inbound {
                Inbound::Nothing => {}
                Inbound::List => Box::pin(self.list()).await,
                Inbound::Create(wanted) => {
                    if let Err(reason) = Box::pin(self.create(&wanted)).await {
                        self.connection.writer.send(reply::create_failed(&reason), None);
                    }
                }
                Inbound::Join(wanted) => {
                    if let Err(reason) = Box::pin(self.join(wanted)).await {
                        self.connection.writer.send(reply::join_failed(&reason), None);
                    }
                }
                Inbound::Room(request) if NoitaRoom::can_wait(&request) => {
                    self.forward(request).await
                }
                Inbound::Room(request) => Box::pin(self.handle_room_request(request)).await?,
            }
        }
    }

    async fn forward(&self, request: Request) {
        match &self.client {
            Some(client) => client.forward(&self.connection, request).await,
            None => self.connection.ignore(&"its sender is in no room"),
        }
    }

    async fn handle_room_request(&mut self, request: Request) -> Result<(), Disconnect> {
        let keeps_runs = self.service.room_settings.keep_runs.is_some();
        match request {
            Request::Relay(relayed) if keeps_runs => self.use_bank(relayed).await,
            Request::Ready(state) if keeps_runs => {
                self.connection.count(if state.ready { BANK_WEIGHT } else { 0.0 })?;
                self.open_game = state.ready.then(|| state.encode_to_vec());
                self.ask_for_bank(Request::Ready(state)).await;
            }
            Request::Owner(OwnerRequest::StartRun) if keeps_runs => {
                self.ask_for_bank(request).await
            }
            _ => self.forward_and_answer(request).await,
        }
        Ok(())
    }

    /// Forwards a request, and answers it here if the app waits for a reply and the room gives
    /// none. The original server answers nothing outside a room, but an app may have sent the
    /// request just before it learnt that it was removed.
    async fn forward_and_answer(&mut self, request: Request) {
        let late_reply = self.client.as_ref().and_then(|_| request.late_reply(&self.user.id));
        let Some(late_reply) = late_reply else { return self.forward(request).await };
        let is_answered = match request {
            Request::Leave => self.leave().await,
            _ => self.ask(request).await == Some(Ok(())),
        };
        if !is_answered {
            self.connection.reply(late_reply).await;
        }
    }

    /// None if there is no room, or if it has ended.
    async fn ask(&self, request: Request) -> Option<Result<(), Refusal>> {
        self.client.as_ref()?.ask_with(&self.connection, request).await
    }

    /// Forwards a relayed message, and refunds a bank deposit that no room has accepted. There is
    /// no refund if the room's node fell silent, since that room may have stored the deposit.
    async fn use_bank(&self, relayed: Relayed) {
        if let Some(client) = self.client.as_ref().filter(|_| self.connection.writer.is_seated()) {
            match client.ask_with(&self.connection, Request::Relay(relayed.clone())).await {
                Some(Ok(())) => return,
                None if client.room.is_out_of_contact() => return,
                Some(Err(_)) | None => {}
            }
        }
        for reply in bank_refusal(&relayed, &self.user.id) {
            self.connection.reply(reply).await;
        }
    }

    /// Passes on a request that may be answered with the whole bank.
    async fn ask_for_bank(&self, request: Request) {
        let Some(client) = &self.client else { return };
        client.ask_charged(request, Some(self.connection.reserve(JOIN_BYTES).await)).await;
    }

    /// Repeats the app's `cReadyState` to a newly entered room, if its game was already open.
    async fn repeat_ready(&self) {
        if let Some(Ok(state)) = self.open_game.as_deref().map(pb::ReadyState::decode) {
            self.ask_for_bank(Request::Ready(state)).await;
        }
    }

    /// None for a message that is ignored.
    async fn receive(&mut self) -> Result<Option<Inbound>, Disconnect> {
        let Received::Binary(envelope) = self.connection.receive().await? else {
            self.connection.ignore(&"it is text, or too large for the lobby");
            return Ok(None);
        };
        if envelope.len() > self.service.config.limits.warn_message_bytes {
            tracing::warn!(parent: &self.connection.span, bytes = envelope.len(), "a message is near the size limit");
        }
        let parse = || Inbound::parse(&envelope, &self.user.id);
        let parsed = if envelope.len() > BLOCKING_BYTES { block_in_place(parse) } else { parse() };
        Ok(parsed.inspect_err(|why| self.connection.ignore(why)).ok())
    }

    /// Takes over any seat of the user's, and only then closes their older connections, whose end
    /// would otherwise free that seat.
    async fn take_over(&mut self) -> StoreResult<()> {
        if self.presence.is_some() {
            return Ok(());
        }
        let (user, writer) = (&self.user.id, self.connection.writer.clone());
        let mut presence = Presence::begin(self.service.clone(), user.clone(), writer).await?;
        if let Some(room) = presence.room().await? {
            let client = self.client.insert(RoomClient::new(room, &self.connection));
            client.ask(Request::TakeOver(user.clone())).await;
        }
        presence.announce().await;
        self.presence = Some(presence);
        Ok(())
    }

    async fn record_room(&self, id: &str) -> Result<(), String> {
        self.presence.as_ref().expect("the caller has taken over").record_room(id).await
    }

    async fn list(&self) {
        let rooms = self.service.rooms.list();
        let list = reply::room_list(rooms.iter().map(|room| (room.id.as_str(), &room.listing)));
        self.connection.reply(list).await;
    }

    async fn create(&mut self, wanted: &pb::RoomCreate) -> Result<(), String> {
        let service = self.service.clone();
        let settings = &service.config.noita;
        if settings.dev_mode && !self.user.privileged {
            return Err("Only privileged users can create rooms on this server.".into());
        }
        let options = Options::new(wanted, &self.user, settings.max_players)
            .map_err(|error| error.to_string())?;
        self.take_over().await.map_err(not_taken_over)?;
        // The app expects a room's id to be a UUID.
        let id = uuid::Uuid::new_v4().to_string();
        let permit = service.rooms.admit(self.connection.address).await.map_err(sentence)?;
        let reservation = service.rooms.reserve(&id).await.map_err(sentence)?.for_new_room(permit);
        self.record_room(&id).await?;
        self.leave().await;
        tracing::info!(room = id, host = self.user.name, "a Noita room opened");
        let room =
            NoitaRoom::new(id, rand::random(), self.user.clone(), options, service.room_settings);
        let address = self.connection.address.subscriber();
        let entered = self.enter(reservation.handle(), String::new(), None);
        service.open(reservation, room, Creator { address, origin: self.origin.clone() });
        entered.await?;
        self.repeat_ready().await;
        Ok(())
    }

    /// A refusal leaves the user in the room that they were in.
    async fn join(&mut self, wanted: pb::JoinRoom) -> Result<(), String> {
        self.take_over().await.map_err(not_taken_over)?;
        let permit = self.connection.reserve(JOIN_BYTES).await;
        let room = self.service.rooms.find(&wanted.id).await.map_err(sentence)?.ok_or(NO_ROOM)?;
        let is_moving = self.client.as_ref().is_some_and(|client| !client.room.is(&room));
        if is_moving {
            let check = Request::CheckJoin(self.user.clone(), wanted.password.clone());
            RoomClient::new(room.clone(), &self.connection)
                .ask(check)
                .await
                .ok_or(NO_ROOM)?
                .map_err(sentence)?;
        }
        self.record_room(&wanted.id).await?;
        if is_moving {
            self.leave().await;
        }
        self.enter(room, wanted.password, Some(permit)).await?;
        self.repeat_ready().await;
        Ok(())
    }

    /// Sends the request at once, before the result is awaited.
    fn enter(
        &mut self,
        room: RoomHandle<NoitaRoom>,
        password: String,
        permit: Option<SendPermit>,
    ) -> impl Future<Output = Result<(), String>> + use<> {
        let client = self.client.get_or_insert_with(|| RoomClient::new(room, &self.connection));
        let join = client.ask_charged(Request::Join(self.user.clone(), password), permit);
        async { join.await.ok_or(NO_ROOM)?.map_err(sentence) }
    }

    /// Waits until the room has queued its last message, which must precede the next room's first.
    /// Returns whether the room has answered the app.
    async fn leave(&mut self) -> bool {
        let Some(client) = self.client.take() else { return false };
        client.ask(Request::Leave).await == Some(Ok(()))
    }
}

fn not_taken_over(error: StoreError) -> String {
    format!("The server cannot reach its database, NATS, or cannot write to it: {error}.")
}
