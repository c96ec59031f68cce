//! The smallest protocol that can be hosted: everyone hears every line, and the last one is saved.

use std::time::Instant;

use thinwire_host::{RoomHandle, RoomHost, Saver};
use thinwire_net::SocketWriter;
use thinwire_rooms::{
    Class, ClientId, Control, JoinPolicy, Listing, Message, Output, Room, Roster, User, WriteHooks,
};

pub struct ChatRoom {
    roster: Roster<()>,
    finished: bool,
}

impl Default for ChatRoom {
    fn default() -> Self {
        let policy = JoinPolicy { capacity: 10, password: String::new(), locked: false };
        Self { roster: Roster::new(policy), finished: false }
    }
}

impl ChatRoom {
    fn say(&self, line: &str, out: &mut Output<String>) {
        out.send(self.roster.present(), Message::text(Class::Prompt, line));
    }
}

/// A client's first line takes a seat. The answer is the number of members, and the effect a save.
impl Room for ChatRoom {
    type Request = String;
    type Answer = usize;
    type Effect = String;
    type Report = ();

    const WRITE_HOOKS: WriteHooks = WriteHooks::NONE;

    fn handle_request(
        &mut self,
        _: Instant,
        client: ClientId,
        line: String,
        out: &mut Output<String>,
    ) -> usize {
        assert_ne!(line, "panic", "the test asked for it");
        if self.roster.slot_of(client).is_none() {
            let user = User { id: line.clone(), name: line.clone(), privileged: false };
            let slot = self.roster.add(user, false, ());
            self.roster.attach(slot, client, out);
        }
        self.say(&line, out);
        out.effects.push(line);
        self.roster.iter().len()
    }

    fn handle_disconnect(&mut self, _: Instant, client: ClientId, out: &mut Output<String>) {
        if let Some(slot) = self.roster.slot_of(client) {
            let seat = self.roster.remove(slot, out);
            self.say(&format!("{} left", seat.user.name), out);
        }
    }

    fn handle_control(&mut self, _: Instant, control: Control, out: &mut Output<String>) {
        self.finished = matches!(control, Control::Shutdown);
        self.say(if self.finished { "shutdown" } else { "drain" }, out);
        self.roster.remove_where(|_| self.finished, out);
    }

    fn handle_report(&mut self, _: Instant, (): (), _: &mut Output<String>) {}

    fn handle_timeout(&mut self, _: Instant, _: &mut Output<String>) {}

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn listing(&self) -> Listing {
        self.roster.listing(None)
    }

    fn is_finished(&self) -> bool {
        self.finished
    }
}

pub struct ChatHost(pub Saver);

impl RoomHost for ChatHost {
    type Room = ChatRoom;
    type WireRequest = String;
    type WireAnswer = usize;

    const CLIENTS_RESUME: bool = true;

    async fn perform(&mut self, line: String, _: &RoomHandle<ChatRoom>) -> Option<()> {
        self.0.save(line.into());
        None
    }

    async fn finish(self) {
        self.0.finish().await;
    }

    fn abandon(_: &str, member: &SocketWriter) {
        member.send(Message::text(Class::Prompt, "abandoned"), None);
    }
}
