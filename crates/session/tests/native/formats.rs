//! The stored formats, against golden files. If a test here fails, stored rooms would be lost.
//!
//! The files in `golden/` are what the released version 1 saves migrate to.

use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};
use thinwire_native::wire::{Capabilities, Rejection, ResumeToken, ServerMessage};
use thinwire_native::{
    Effect, GameSpec, GameText, NativeRoom, Request, Save, SaveError, StartOptions,
};
use thinwire_rooms::{Control, Room, TestHarness, User};

use crate::harness::ms;

const SAVES: [&str; 4] = ["rollback", "rollback-periodic", "relay", "relay-periodic"];
const EPOCH: u32 = 77;

fn read(path: &str) -> String {
    let path = format!("{}/{path}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).expect(&path).trim_end().to_owned()
}

fn version_1(name: &str) -> String {
    read(&format!("../../tests/released/4c872d6/saves/{name}.json"))
}

fn version_2(name: &str) -> String {
    read(&format!("tests/native/golden/{name}.json"))
}

fn game_of(name: &str) -> GameText {
    Save::from_bytes(version_1(name).as_bytes()).unwrap().embedded_game().unwrap().clone()
}

fn restore(stored: &str, game: GameText) -> Result<TestHarness<NativeRoom>, SaveError> {
    let now = Instant::now();
    let options = StartOptions::new(now, EPOCH.into());
    let (save, game) = (Save::from_bytes(stored.as_bytes())?, GameSpec::new(game).unwrap());
    Ok(TestHarness::new(now, NativeRoom::restore(now, save, Arc::new(game), options)?))
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

#[test]
fn a_released_save_migrates_to_its_golden_file_and_yields_its_game() {
    for name in SAVES {
        let save = Save::from_bytes(version_1(name).as_bytes()).unwrap();
        assert_eq!(String::from_utf8(save.to_bytes()).unwrap(), version_2(name), "{name}");
        let GameText { name: game, declaration, source } = save.embedded_game().unwrap();
        let embedded = json!({ "name": game, "declaration": declaration, "source": source });
        assert_eq!(embedded, parse(&version_1(name))["game"]);
        assert_eq!((save.game_name(), save.rules_hash()), (&**game, &*game_of(name).hash()));
    }
}

#[test]
fn a_version_2_save_is_written_as_it_was_read_and_holds_no_game() {
    for name in SAVES {
        let save = Save::from_bytes(version_2(name).as_bytes()).unwrap();
        assert_eq!(String::from_utf8(save.to_bytes()).unwrap(), version_2(name), "{name}");
        assert_eq!(save.embedded_game(), None);
    }
}

#[test]
fn a_restored_room_saves_all_that_it_was_restored_from() {
    for name in SAVES {
        // Restoring releases held keys, which would add events.
        let stored = version_2(name).replace(r#""holds_keys":true"#, r#""holds_keys":false"#);
        let mut harness = restore(&stored, game_of(name)).unwrap();
        assert_eq!(harness.room.listing().rules, Some(game_of(name).hash()));
        harness.control(Control::Shutdown);
        let Some(Effect::Save(save)) = harness.effects.pop() else { panic!("{name} has no save") };

        let mut expected = parse(&stored);
        expected["lossless_epochs"].as_array_mut().unwrap().insert(0, EPOCH.into());
        assert_eq!(String::from_utf8(save.to_bytes()).unwrap(), expected.to_string(), "{name}");
    }
}

/// The golden files have only one of the reasons.
#[test]
fn each_stored_reason_for_a_refusal_reaches_the_client_that_resumes() {
    let seat = &parse(&version_2("relay"))["roster"]["seats"][1];
    let text = |field: &str| seat[field].as_str().unwrap().to_owned();
    let user = User { id: text("user"), name: text("name"), privileged: false };
    let (room, key) = (String::new(), text("key"));
    let token = ResumeToken { room, player: 3, key, epoch: 0, confirmed: 0, heard: 0 };
    for (in_version_1, in_version_2, reason) in [
        ("TooLate", "too_late", Rejection::TooLate),
        ("NoRoom", "no_room", Rejection::NoRoom),
        ("NoPlayer", "no_player", Rejection::NoPlayer),
        ("TooFast", "too_fast", Rejection::TooFast),
    ] {
        for stored in [
            version_1("relay").replace("NoPlayer", in_version_1),
            version_2("relay").replace("no_player", in_version_2),
        ] {
            let mut harness = restore(&stored, game_of("relay")).unwrap();
            let (client, capabilities) = (harness.connect(), Capabilities::default());
            let resume = Request::Resume { user: user.clone(), token: token.clone(), capabilities };
            harness.request(client, resume).unwrap();
            harness.advance(ms(4));
            let first = harness.received(client).remove(0);
            assert_eq!(
                ServerMessage::decode(&first),
                Ok(ServerMessage::Refused { number: 2, reason })
            );
        }
    }
}

#[test]
fn a_save_is_restored_only_with_its_own_rules_and_kind() {
    let edited = GameText { source: Some("export default {}".into()), ..game_of("relay") };
    assert!(matches!(restore(&version_2("relay"), edited), Err(SaveError::WrongGame)));
    let as_kind = |kind: &str| {
        let save = version_2("relay").replace(r#""name":"relay""#, &format!(r#""name":"{kind}""#));
        restore(&save, game_of("relay"))
    };
    assert!(matches!(as_kind("rollback"), Err(SaveError::WrongGame)));
    assert!(matches!(as_kind("hidden"), Err(SaveError::Kind(_))));
}

#[test]
fn a_save_that_contradicts_itself_is_damaged() {
    let golden = parse(&version_2("rollback"));
    for (pointer, value) in [
        ("/log/serial", json!(1)),
        ("/roster/seats", json!(vec![&golden["roster"]["seats"][0]; 257])),
        ("/kind/state/senders", json!({})),
        ("/kind/state/events/0/frame", json!(0)),
        ("/kind/state/events/0/action", json!({ "command": { "name": "x", "argument": "" } })),
    ] {
        let mut stored = golden.clone();
        *stored.pointer_mut(pointer).unwrap() = value;
        let restored = restore(&stored.to_string(), game_of("rollback"));
        assert!(matches!(restored, Err(SaveError::Damaged(_))), "{pointer}");
    }
}

fn text(declaration: &str, source: Option<&str>) -> GameText {
    GameText { name: "tag".into(), declaration: declaration.into(), source: source.map(Into::into) }
}

#[test]
fn the_hash_of_a_game_is_fixed_and_ignores_its_name() {
    // printf '\0\0\0\0\0\0\0\2{}\1export default {};' | sha256sum
    let expected = "6797e6f3efafe7136e09e17046ebf16464f10950784ea9475a15022147759a22";
    let game = text("{}", Some("export default {};"));
    assert_eq!(game.hash(), expected);
    assert_eq!(GameSpec::new(GameText { name: "other".into(), ..game }).unwrap().hash(), expected);
}

#[test]
fn the_hash_tells_where_the_declaration_ends_and_whether_there_is_a_source() {
    assert_ne!(text("{} ", Some("x")).hash(), text("{}", Some(" x")).hash());
    assert_ne!(text("{}", Some("")).hash(), text("{}", None).hash());
}

#[test]
fn the_rules_record_is_fixed_and_a_later_version_is_refused() {
    for (game, stored) in [
        (text("{}", Some("\"é\"\n")), r#"{"version":1,"declaration":"{}","source":"\"é\"\n"}"#),
        (text("{}", None), r#"{"version":1,"declaration":"{}","source":null}"#),
    ] {
        assert_eq!(game.rules_to_bytes(), stored.as_bytes());
        assert_eq!(GameText::from_rules("tag", stored.as_bytes()).unwrap(), game);
    }
    assert!(matches!(GameText::from_rules("tag", br#"{"version":2}"#), Err(SaveError::Version(2))));
    assert!(matches!(GameText::from_rules("tag", br#"{"version":1}"#), Err(SaveError::Damaged(_))));
}
