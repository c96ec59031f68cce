//! How a room hands over what its rules save, score and report.

use std::time::Duration;

use thinwire_native::wire::{self, CloseCode, Op, ServerMessage};
use thinwire_native::{Effect, Request, Role, Save};
use thinwire_rooms::Room;

use crate::harness::{Member, ROLLBACK, SCORED, Server, ms};

const FIRE: u32 = 0;
const CRASH: u32 = 2;

fn fire(server: &mut Server, member: &mut Member, argument: &str) {
    server.command(member, server.present(), FIRE, argument);
}

fn score(server: &Server, name: &str) -> f64 {
    server.outcomes.totals.scores.get(&format!("id-{name}")).copied().unwrap_or_default()
}

fn stored(server: &Server) -> Save {
    Save::from_bytes(server.stored.as_ref().unwrap()).unwrap()
}

#[test]
fn an_outcome_takes_effect_with_the_first_state_after_its_frame_and_then_leaves_the_save() {
    let mut server = Server::new(SCORED);
    let mut ann = server.join("ann");
    fire(&mut server, &mut ann, "3");
    server.wait(ms(900));
    assert_eq!(score(&server, "ann"), 0.0);
    server.wait(ms(110));
    assert_eq!(score(&server, "ann"), 3.0);
    server.wait(ms(1000));
    assert_eq!(stored(&server).outcomes().batches, []);
}

#[test]
fn a_room_that_ends_runs_its_last_frames_and_stores_only_their_outcomes() {
    let mut server = Server::new(SCORED);
    (server.game_lag, server.outcomes.lag) = (ms(50), ms(50));
    let mut ann = server.join("ann");
    server.command(&mut ann, 40, FIRE, "16");
    server.ask(&ann, Op::Leave);
    assert!(server.harness.room.is_finished() && server.harness.room.is_settling());
    server.wait(ms(60));
    let save = String::from_utf8(server.stored.clone().unwrap()).unwrap();
    assert_eq!(save, include_str!("golden/ended.json").trim_end());
    assert_eq!(stored(&server).to_bytes(), save.as_bytes());
    server.wait(ms(100));
    assert_eq!((score(&server, "ann"), &server.stored), (16.5, &None));
    assert!(!server.harness.room.is_settling());
}

#[test]
fn a_player_who_never_comes_back_leaves_the_game_when_the_room_ends() {
    let mut server = Server::new(SCORED);
    let ann = server.join("ann");
    server.disconnect(ann.client);
    server.wait(Duration::from_secs(86_400));
    assert_eq!((score(&server, "ann"), &server.stored), (0.5, &None));
}

#[test]
fn a_fault_keeps_the_outcomes_of_the_frames_before_it() {
    let mut server = Server::new(SCORED);
    let mut ann = server.join("ann");
    server.command(&mut ann, 16, FIRE, "3");
    server.command(&mut ann, 17, FIRE, "5");
    server.command(&mut ann, 17, CRASH, "7");
    server.wait(ms(600));
    assert_eq!(server.close_code(&ann), Some(CloseCode::Fault));
    assert!(server.effects.iter().any(|effect| matches!(effect, Effect::Fault(_))));
    assert_eq!((score(&server, "ann"), &server.stored), (3.0, &None));
}

#[test]
fn a_departure_settles_once_the_outcomes_of_the_leave_have_taken_effect() {
    let mut server = Server::new(SCORED);
    server.outcomes.lag = ms(700);
    let (ann, mut bob) = (server.join("ann"), server.join("bob"));
    fire(&mut server, &mut bob, "1");
    server.wait(ms(1100));
    server.ask(&ann, Op::Leave);
    while score(&server, "ann") == 0.0 {
        assert!(server.outcomes.unsettled.contains("id-ann"));
        server.wait(ms(10));
    }
    server.wait(ms(700));
    assert!(server.outcomes.unsettled.is_empty());
}

#[test]
fn nobody_waits_after_leaving_a_game_that_can_have_no_outcomes() {
    for (declaration, source, waits) in [
        (ROLLBACK, "ship.score++", false),
        (ROLLBACK, "save(id, {})", true),
        (ROLLBACK, "report({})", true),
        (SCORED, "score(id, 'marks', 1)", true),
    ] {
        let mut server =
            Server::with_source(declaration, Some(source), Default::default()).unwrap();
        let [ann, _bob] = ["ann", "bob"].map(|name| {
            let mut request = server.join_request(name, Role::Player, "");
            if let Request::Join { capabilities, .. } = &mut request {
                *capabilities = [wire::ROLLBACK, wire::RULES_2].into_iter().collect();
            }
            server.seat(name, request).unwrap()
        });
        server.ask(&ann, Op::Leave);
        assert_eq!(server.outcomes.unsettled.contains("id-ann"), waits, "{source}");
    }
}

#[test]
fn a_room_whose_store_is_down_merges_what_it_can_and_ends_at_its_limit_with_nothing_lost() {
    let mut server = Server::new(SCORED);
    server.outcomes.lag = Duration::from_secs(1000);
    let mut ann = server.join("ann");
    for _ in 0..200 {
        fire(&mut server, &mut ann, "1");
        server.wait(ms(500));
    }
    assert_eq!(stored(&server).outcomes().batches.len(), 2);
    let mut keys = 0;
    while !server.harness.room.is_finished() {
        keys += 1;
        assert!(keys < 140, "it holds over 1 MiB");
        fire(&mut server, &mut ann, &format!("\"{keys}\""));
        server.wait(ms(1000));
    }
    let Some(ServerMessage::Close(closing)) = server.news(&ann).pop() else { panic!("no close") };
    assert!(closing.message.contains("1 MiB"), "{closing}");
    server.wait(Duration::from_secs(5000));
    assert_eq!((score(&server, "ann"), server.outcomes.totals.saved.len()), (200.5, keys + 1));
}
