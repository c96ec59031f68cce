//! Replays the transcripts that the JavaScript SDK is held to as well, on a fake clock.
//! `tests/vectors/README.md` gives their format.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use thinwire_native::wire::{Login, Op, Rejection, Target, Welcome};
use thinwire_rollback::{Digest, Fault, Simulation, Step};
use thinwire_session::{Failure, SendError, SendId, Session, SessionEvent, Transmit};

const SLACK: Duration = Duration::from_millis(5);

/// The transcripts' rollback game, which counts its frames.
struct Counter(Value);

impl Simulation for Counter {
    fn step(&mut self, _: &Step) -> Result<(), Fault> {
        self.0["n"] = json!(self.0["n"].as_u64().unwrap() + 1);
        Ok(())
    }

    fn save(&mut self) -> Result<String, Fault> {
        Ok(self.0.to_string())
    }

    fn load(&mut self, state: &str) -> Result<(), Fault> {
        self.0 = state.parse().unwrap();
        Ok(())
    }

    fn hash(&mut self) -> Result<Option<Digest>, Fault> {
        Ok(Some(Digest::Word(thinwire_rollback::hash(&self.0))))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn to_hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn uint(value: u64) -> Vec<u8> {
    match value {
        0..128 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], uint(value >> 7)].concat(),
    }
}

fn bytes_of(field: &Value) -> Vec<u8> {
    match field {
        Value::Number(number) => uint(number.as_u64().unwrap()),
        Value::Array(fields) => {
            let blob: Vec<_> = fields.iter().flat_map(bytes_of).collect();
            [uint(blob.len() as u64), blob].concat()
        }
        Value::String(text) if text.starts_with("0x") => (2..text.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap())
            .collect(),
        Value::String(text) => text.clone().into(),
        _ => field.to_string().into(),
    }
}

fn encode(message: &Value, welcomes: &Value) -> Vec<u8> {
    let mut fields = list(message).to_vec();
    let name = message[0].as_str().unwrap();
    let tags = json!({
        "hello": 1, "accepted": 1, "request": 2, "close": 2, "refusal": 3, "welcome": 5,
        "member": 7, "ping": 0x10, "pong": 0x10, "input": 0x11, "command": 0x12, "batch": 0x13,
        "message": 0x14, "chat": 0x15, "desync": 0x16, "tick": 0x17, "notice": 0x18,
        "ack": 0x19, "refused": 0x1b, "snapshot": 0x1c, "speed": 0x1e,
    });
    fields[0] = tags.get(name).unwrap_or(&message[0]).clone();
    if matches!(name, "input" | "command") {
        let stamp = message[1].as_i64().unwrap();
        fields[1] = json!((stamp << 1) ^ (stamp >> 63));
    } else if name == "welcome" {
        let parts = [&welcomes["all"], &welcomes[message[1].as_str().unwrap()], &message[2]];
        let mut welcome =
            Map::from_iter(parts.iter().flat_map(|it| it.as_object().unwrap().clone()));
        welcome.retain(|_, value| !value.is_null());
        fields = vec![fields[0].clone(), welcome.into()];
    }
    fields.iter().flat_map(bytes_of).collect()
}

/// A transcript's steps with those before it, and with repetitions written out.
fn steps_of(transcripts: &Value, name: &str) -> Vec<Value> {
    let transcript = transcripts.get(name).unwrap();
    let mut steps = transcript["after"].as_str().map_or(Vec::new(), |it| steps_of(transcripts, it));
    for step in list(&transcript["steps"]).iter().filter(|step| step["only"] != "sdk") {
        let [first, last] = [0, 1].map(|end| step["n"][end].as_u64().unwrap_or(0));
        for n in first..=last {
            let mut step: Value =
                step.to_string().replace("\"$n\"", &n.to_string()).parse().unwrap();
            let delay = (n - first) * step["every"].as_u64().unwrap_or(0);
            step["at"] = json!(step["at"].as_u64().map(|at| at + delay));
            steps.push(step);
        }
    }
    steps
}

type Load = fn(&Welcome) -> Result<Counter, Fault>;

/// A session, and what it takes to describe its events in the transcripts' words.
struct Player {
    now: Instant,
    session: Session<Load>,
    has_joined: bool,
    is_connected: bool,
    sent_values: HashMap<SendId, Value>,
    events: Vec<Value>,
}

impl Player {
    fn connect(now: Instant, call: &Value) -> Self {
        assert_eq!(call[0], "connect");
        let load: Load = |_| Ok(Counter(Value::Null));
        Self {
            now,
            session: Session::new(now, Login::guest(call[1].as_str().unwrap()), load),
            has_joined: false,
            is_connected: false,
            sent_values: HashMap::new(),
            events: Vec::new(),
        }
    }

    fn advance(&mut self, to: Instant) {
        while let Some(deadline) = self.session.deadline().filter(|deadline| *deadline <= to) {
            self.now = self.now.max(deadline);
            self.session.handle_timeout(self.now);
        }
        self.now = to;
    }

    fn play(&mut self, step: &Value, welcomes: &Value) {
        if let Some(call) = step.get("call") {
            match self.call(call) {
                Ok(()) => {}
                Err(SendError::Busy) => self.events.push(json!(["busy"])),
                Err(SendError::NoSeat) => self.events.push(json!(["over"])),
                Err(_) => self.events.push(json!(["invalid"])),
            }
        }
        match step["socket"].as_str() {
            Some("open") => self.session.handle_open(self.now),
            Some(_) => self.session.handle_close(self.now, "the socket closed"),
            None => {}
        }
        for message in list(&step["server"]) {
            self.session.handle_message(self.now, &encode(message, welcomes));
        }
    }

    fn call(&mut self, call: &Value) -> Result<(), SendError> {
        let (session, now, first) = (&mut self.session, self.now, &call[1]);
        let text = first.as_str().unwrap_or_default();
        let (id, value) = match call[0].as_str().unwrap() {
            "command" => (session.command(now, text, &call[2])?, &call[2]),
            "send" => (session.send(now, Target::Others, first)?, first),
            "chat" => (session.chat(now, text)?, first),
            "join" => {
                return session
                    .request(now, Op::Match { game: text.into(), options: None, former: None });
            }
            "kick" => {
                return session.request(now, Op::Kick { player: first.as_u64().unwrap() as u32 });
            }
            "leave" => return session.request(now, Op::Leave),
            "setInput" => return session.set_input(now, first.as_object().unwrap()),
            "move" => return session.push_motion(now, &[first.as_f64().unwrap()]),
            "connect" => return Ok(()),
            name => panic!("there is no call named {name}"),
        };
        self.sent_values.insert(id, value.clone());
        Ok(())
    }

    fn take_output(&mut self) -> (Vec<String>, Vec<Value>) {
        let mut sent = Vec::new();
        while let Some(transmit) = self.session.poll_transmit() {
            let was_connected =
                std::mem::replace(&mut self.is_connected, transmit != Transmit::Disconnect);
            match transmit {
                Transmit::Connect => sent.push("connect".into()),
                Transmit::Send(bytes) => sent.push(to_hex(&bytes)),
                Transmit::Disconnect => sent.extend(was_connected.then(|| "disconnect".into())),
            }
        }
        while let Some(event) = self.session.poll_event() {
            self.report(event);
        }
        (sent, std::mem::take(&mut self.events))
    }

    fn report(&mut self, event: SessionEvent) {
        use SessionEvent::*;
        self.has_joined |= event == Joined;
        let event = match event {
            LoggedIn(accepted) => json!(["loggedIn", accepted.user.name]),
            Joined => json!(["joined"]),
            Refusal(refusal) if self.has_joined => json!(["requestRefused", refusal.code]),
            Refusal(refusal) => json!(["failed", refusal.code]),
            Ended(closing) if self.has_joined => json!(["closed", closing.code]),
            // A join fails with its first error, as in the client crate.
            Ended(_) if self.events.last().is_some_and(|last| last[0] == "failed") => return,
            Ended(closing) => json!(["failed", closing.code]),
            Interrupted(_) => json!(["interrupted"]),
            Resumed { missed } => {
                self.events.extend(missed.then(|| json!(["missed"])));
                json!(["resumed"])
            }
            Member(member) => json!(["member", member.player]),
            Gone(gone) => json!(["gone", gone.player, gone.reason]),
            Message { from, json } => json!(["message", from, json.parse::<Value>().unwrap()]),
            Chat { from, text, .. } => json!(["chat", from, text]),
            Checked { frame, agrees: false } => json!(["desync", frame]),
            Failed { id, failure } => json!(["refused", self.sent_values[&id], reason(failure)]),
            other => json!([format!("{other:?}")]),
        };
        self.events.push(event);
    }
}

fn reason(failure: Failure) -> &'static str {
    match failure {
        Failure::Refused(Rejection::TooLate) => "late",
        Failure::Refused(Rejection::NoRoom) => "full",
        Failure::Refused(Rejection::NoPlayer) => "noPlayer",
        Failure::Refused(Rejection::TooFast) => "flood",
        Failure::Undone => "undone",
        _ => "unknown",
    }
}

/// Describes the first step at which the session departs from the transcript.
fn replay(steps: &[Value], welcomes: &Value) -> Result<(), String> {
    let start = Instant::now();
    let mut player = Player::connect(start, &steps[0]["call"]);
    for step in steps {
        let at = step["at"].as_u64().map_or(player.now, |at| start + Duration::from_millis(at));
        if at > player.now + SLACK {
            player.advance(at - SLACK);
            let early = player.take_output();
            if early != Default::default() {
                return Err(format!("got {early:?} before {step}"));
            }
        }
        player.advance(at);
        player.play(step, welcomes);
        let describe =
            |it: &Value| it.as_str().map_or_else(|| to_hex(&encode(it, welcomes)), Into::into);
        let expected =
            (list(&step["sent"]).iter().map(describe).collect(), list(&step["events"]).to_vec());
        let output = player.take_output();
        if output != expected {
            return Err(format!("got {output:?}, not {expected:?}, at {step}"));
        }
    }
    Ok(())
}

#[test]
fn the_session_follows_every_shared_transcript() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/vectors/native-sessions.json");
    let file: Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
    let names = file["transcripts"].as_object().unwrap().keys();
    assert_ne!(names.len(), 0);
    let failure = |name: &String| {
        let outcome = replay(&steps_of(&file["transcripts"], name), &file["welcomes"]);
        outcome.err().map(|difference| format!("{name}: {difference}"))
    };
    let failures: Vec<_> = names.filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
