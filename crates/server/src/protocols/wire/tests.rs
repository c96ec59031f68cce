//! The requests, answers and notices between nodes keep their encoding.

#[path = "../../../../cluster/tests/support/golden.rs"]
mod golden;

use std::time::Duration;

use golden::assert_golden;
use thinwire_results::Change;
use thinwire_rooms::{Class, Control, JoinRefusal, Message, User};

use super::{native, noita, okayworld};
use crate::notice::Notice;

fn user() -> User {
    User { id: "7".into(), name: "Ann".into(), privileged: true }
}

#[test]
fn notices() {
    let notices = [
        Notice::Control(Some(("native".into(), "CODE".into())), Control::Shutdown),
        Notice::Expel { user: "7".into(), reason: "reason".into() },
        Notice::Drain { node: "node".into() },
        Notice::NoitaConnected { user: "7".into(), rank: 1500 },
        Notice::OkayworldChat(Message::text(Class::Prompt, "line")),
        Notice::OkayworldReleased(300),
        Notice::OkayworldShutdown { clean: true, reason: "reason".into() },
        Notice::Results(Change::Scores { board: "game/wins/sum".into(), shard: 1000 }),
        Notice::Results(Change::Delivery("key".into())),
        Notice::Results(Change::Departure {
            game: "game".into(),
            user: "7".into(),
            room: "CODE".into(),
            is_settled: true,
        }),
    ];
    assert_golden("notice", notices);
}

#[test]
fn native_requests_and_answers() {
    use thinwire_native::wire::{Capabilities, Refusal, RefusalCode, ResumeToken};
    use thinwire_native::{Request, Role};

    let join = |role| Request::Join {
        user: user(),
        role,
        password: "sesame".into(),
        key: [9; 16],
        former_key: (role == Role::Returning).then(|| "key".into()),
        saved: (role == Role::Player).then(|| r#"{"hat":1}"#.into()),
        capabilities: Capabilities::default(),
    };
    let (room, key) = ("CODE".into(), "key".into());
    let token = ResumeToken { room, player: 1, key, epoch: 2, confirmed: 3, heard: 4 };
    let requests = [
        join(Role::Creator),
        join(Role::Player),
        join(Role::Spectator),
        join(Role::Returning),
        Request::Resume { user: user(), token, capabilities: ["relay"].into_iter().collect() },
        Request::Play("bytes".into()),
        Request::Applied(300),
    ];
    assert_golden("native-request", requests.map(native::WireRequest::from));
    let answers = [Ok(()), Err(Refusal::new(RefusalCode::Full, "full"))];
    assert_golden("native-answer", answers.map(native::WireAnswer::from));
}

#[test]
fn noita_requests_and_answers() {
    use JoinRefusal::{Banned, Full, Locked, Password};
    use thinwire_noita::{Move, OwnerRequest, Refusal, Relayed, Request, Route, Statistic, pb};

    let relay = |route, statistic| {
        Request::Relay(Relayed { message: Message::binary(Class::Paced, "game"), route, statistic })
    };
    let (whole, position) = ("whole".into(), "position".into());
    let requests = [
        Request::CheckJoin(user(), "sesame".into()),
        Request::Join(user(), "sesame".into()),
        Request::TakeOver("7".into()),
        Request::Leave,
        Request::Move(Move { whole, position, first: [1.0, 2.0, 0.0], last: [3.0, 4.0, 0.0] }),
        relay(Route::ToOthers, None),
        relay(Route::ToOthers, Some(Statistic::SteveKill)),
        relay(Route::ToOthers, Some(Statistic::Death)),
        relay(Route::ToAll, Some(Statistic::Win)),
        relay(Route::ToHost, Some(Statistic::Heart)),
        relay(Route::FromHost, Some(Statistic::Orb)),
        Request::Chat(Some("line".into())),
        Request::Ready(pb::ReadyState {
            ready: true,
            mods: vec!["mod".into()],
            ..Default::default()
        }),
        Request::HandOver("7".into()),
        Request::EndRun,
    ];
    let of_the_owner = [
        OwnerRequest::Update(pb::RoomUpdate { max_users: Some(30), ..Default::default() }),
        OwnerRequest::Flags(pb::Flags::default()),
        OwnerRequest::Kick("7".into()),
        OwnerRequest::Ban("7".into()),
        OwnerRequest::StartRun,
        OwnerRequest::EndRun,
        OwnerRequest::Delete,
    ];
    let requests = requests.into_iter().chain(of_the_owner.map(Request::Owner));
    assert_golden("noita-request", requests.map(noita::WireRequest::from));
    let refusals = [Banned, Full, Password, Locked].map(|it| Err(Refusal::Join(it)));
    let answers = [Ok(()), Err(Refusal::NotInRoom)].into_iter().chain(refusals);
    assert_golden("noita-answer", answers.map(noita::WireAnswer::from));
}

#[test]
fn okayworld_requests_and_answers() {
    use thinwire_okayworld::EntryError::{Closing, Full, OutOfTurn};
    use thinwire_okayworld::{JsString, PlayMessage, Request};

    let half_a_pair = || JsString::from_json(r#""é\ud83d""#).unwrap();
    let (name, argument) = ("fire".into(), half_a_pair());
    let requests = [
        Request::Login { user: user(), elapsed: Duration::from_millis(1500) },
        Request::Enter { controller: 300, config: "config".into() },
        Request::Play(PlayMessage::Input { frame: 1, input: half_a_pair() }),
        Request::Play(PlayMessage::Command { frame: 1, name, argument, serial: 2 }),
        Request::Play(PlayMessage::Chat(half_a_pair())),
        Request::Chat(Message::text(Class::Prompt, "line")),
        Request::Abandon("reason".into()),
    ];
    assert_golden("okayworld-request", requests.map(okayworld::WireRequest::from));
    let answers = [Ok(()), Err(Full), Err(Closing), Err(OutOfTurn)];
    assert_golden("okayworld-answer", answers.map(okayworld::WireAnswer::from));
}
