//! Both kinds of room, across broken connections and a restart.

use serde_json::json;
use thinwire_client::{Event, GameRules, NoRules, Script, Target};
use tokio::time::timeout;

use crate::bot;
use crate::game::{Hands, Tug};
use crate::support::{PATIENCE, Proxy, event, guest, server, start, until};

fn tug() -> GameRules<Tug> {
    GameRules::new(Tug).unwrap()
}

#[tokio::test]
async fn the_example_is_won_by_the_bot_that_heaves() {
    let (server, _data) = start().await;
    let mut bots = Vec::new();
    for (name, heaves) in [("Bob", true), ("Ann", false)] {
        let mut room = guest(server.url(), name).await.join("tug", tug()).await.unwrap();
        // Spawning it shows that a room with rules in Rust may change threads.
        bots.push(tokio::spawn(async move { (bot::play(&mut room, heaves).await.unwrap(), room) }));
    }
    for playing in bots {
        let (winner, room) = timeout(PATIENCE, playing).await.unwrap().unwrap();
        assert_eq!(winner, "Bob");
        assert!(room.stats().hashes_checked > 0);
    }
}

#[tokio::test]
async fn a_javascript_game_is_predicted_and_its_hashes_agree() {
    let (server, _data) = start().await;
    let mut room = guest(server.url(), "Ann").await.join("arena", Script).await.unwrap();
    assert_eq!(room.state().unwrap()["ships"]["1"]["name"], "Ann");
    room.set_input(json!({ "thrust": true })).unwrap();
    room.command("fire", ()).unwrap();
    let events = until(&mut room, |room| {
        let thrusts = room.final_state().unwrap().1["ships"]["1"]["thrust"] == true;
        thrusts && room.stats().hashes_checked >= 2
    });
    assert!(!events.await.iter().any(|event| matches!(event, Event::Desync { .. })));
}

#[tokio::test]
async fn movement_is_played_back_and_a_change_of_keys_is_one_small_packet() {
    let (server, _data) = start().await;
    let client = guest(server.url(), "Ann").await;
    let mut runner = client.join("caves", NoRules).await.unwrap();
    let mut other = client.join("caves", NoRules).await.unwrap();
    for x in 1..=15 {
        runner.push_motion(&[x.into(), -20_000.5, 0.0, 1.0, 0.0, 2.0, 7.0]).unwrap();
    }
    let last = [15.0, -20_000.5, 0.0, 1.0, 0.0, 2.0, 7.0];
    until(&mut other, |room| room.others().eq([(1, &last[..])])).await;

    let mut room = client.join("tug", tug()).await.unwrap();
    until(&mut room, |room| room.stats().hashes_checked > 0).await;
    let before = room.stats();
    room.set_input(Hands { pull: true }).unwrap();
    let after = room.stats();
    // A ping that has just come due shares the packet.
    assert_eq!(after.packets_sent - before.packets_sent, 1);
    assert!((9..=18).contains(&(after.bytes_sent - before.bytes_sent)));
}

#[tokio::test]
async fn each_message_arrives_once_across_broken_connections() {
    let (server, _data) = start().await;
    let proxy = Proxy::new(&server).await;
    let client = guest(&proxy.url, "Ann").await;
    let mut sender = client.join("caves", NoRules).await.unwrap();
    let mut receiver = client.join("caves", NoRules).await.unwrap();
    let mut got = Vec::new();
    for value in 0..30 {
        sender.send(Target::Others, value).unwrap();
        if value % 10 == 5 {
            proxy.cut(&server);
            event(&mut sender, |it| matches!(it, Event::Resumed { missed: false }).then_some(()))
                .await;
        }
    }
    while got.last() != Some(&json!(29)) {
        let message = |it| if let Event::Message { value, .. } = it { Some(value) } else { None };
        got.push(event(&mut receiver, message).await);
    }
    assert_eq!(json!(got), json!(Vec::from_iter(0..30)));
}

#[tokio::test]
async fn a_game_goes_on_after_its_server_restarts() {
    let (first, data) = start().await;
    let proxy = Proxy::new(&first).await;
    let client = guest(&proxy.url, "Ann").await;
    let mut room = client.join("tug", tug()).await.unwrap();
    let _opponent = client.join("tug", tug()).await.unwrap();
    until(&mut room, |room| room.members().len() == 2).await;
    room.set_input(Hands { pull: true }).unwrap();
    until(&mut room, |room| room.final_state().unwrap().1.position > 0).await;
    let (frame, position) = room.final_state().map(|(frame, rope)| (frame, rope.position)).unwrap();

    first.stop().await;
    let second = server(&data).start().await.unwrap();
    proxy.cut(&second);
    event(&mut room, |it| matches!(it, Event::Resumed { missed: false }).then_some(())).await;
    let (now, rope) = room.final_state().unwrap();
    assert!(now >= frame && rope.position >= position);
    // The server released the key, so only the client's sending it again can win the game.
    let events = until(&mut room, |room| room.final_state().unwrap().1.winner.is_some()).await;
    assert!(!events.iter().any(|event| matches!(event, Event::Desync { .. })));
}

#[test]
fn a_game_loop_may_run_outside_the_runtime() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (server, _data) = runtime.block_on(start());
    let proxy = runtime.block_on(Proxy::new(&server));
    let client = runtime.block_on(guest(&proxy.url, "Ann"));
    let mut room = runtime.block_on(client.join("tug", tug())).unwrap();
    proxy.cut(&server);
    let began = std::time::Instant::now();
    while !matches!(room.try_event().unwrap(), Some(Event::Resumed { .. })) {
        assert!(began.elapsed() < PATIENCE);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(room.is_connected());
}
