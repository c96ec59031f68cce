//! Logging in, finding rooms and running them.

use std::io::Write;
use std::process::{Command, Stdio};

use tempfile::TempDir;
use thinwire_client::{
    Client, CloseCode, Error, Event, GoneReason, Login, NoRules, RefusalCode, Script, Settings,
};

use crate::support::{event, guest, server, start, until};

fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> RefusalCode {
    match result {
        Err(Error::Refused(refusal)) => refusal.code,
        other => panic!("not refused: {other:?}"),
    }
}

fn closing<T: std::fmt::Debug>(result: Result<T, Error>) -> (CloseCode, String) {
    match result {
        Err(Error::Closed(closing)) => (closing.code, closing.message),
        other => panic!("not closed: {other:?}"),
    }
}

#[tokio::test]
async fn a_renamed_guest_is_the_same_user() {
    let (server, _data) = start().await;
    let mut client = guest(server.url(), "Ann").await;
    let id = client.user().id.clone();
    client.rename("Zoë").await.unwrap();
    assert_eq!(closing(client.rename("[SYSTEM]").await).0, CloseCode::Login);
    let again = Client::connect(server.url(), Login::token(client.token())).await.unwrap();
    assert_eq!((&again.user().id, &*again.user().name), (&id, "Zoë"));
    assert_eq!(client.user(), again.user());
}

#[tokio::test]
async fn a_guest_a_token_and_an_account_log_in() {
    let (server, data) = start().await;
    let ann = guest(server.url(), "Ann").await;
    let again = Client::connect(server.url(), Login::token(ann.token())).await.unwrap();
    assert_eq!((again.user(), &*again.user().name), (ann.user(), "Ann"));
    assert!(!format!("{ann:?}").contains(ann.token()));

    let mut add = Command::new(env!("CARGO_BIN_EXE_thinwire"));
    add.args(["user", "add", "bob", "--data"]).arg(data.path()).env_clear();
    let mut add = add.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    writeln!(add.stdin.take().unwrap(), "open sesame").unwrap();
    assert!(add.wait().unwrap().success());
    let bob = Client::connect(server.url(), Login::account("bob", "open sesame")).await.unwrap();
    assert_eq!(bob.user().name, "bob");
    for wrong in [Login::account("bob", "open barley"), Login::token("forged")] {
        assert_eq!(closing(Client::connect(server.url(), wrong).await).0, CloseCode::Login);
    }
}

#[tokio::test]
async fn tls_works_with_a_trusted_certificate_and_no_other() {
    let data = TempDir::new().unwrap();
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let write = |name, text: String| {
        let path = data.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let server = server(&data)
        .set("tls-cert-file", write("cert.pem", ours.cert.pem()))
        .set("tls-key-file", write("key.pem", ours.signing_key.serialize_pem()));
    let server = server.start().await.unwrap();
    let connect = async |pem: String| {
        Client::connect_trusting(server.url(), Login::guest(""), pem.as_bytes()).await
    };

    let mut room = connect(ours.cert.pem()).await.unwrap().join("caves", NoRules).await.unwrap();
    until(&mut room, |room| room.stats().round_trip.is_some()).await;
    assert!(closing(connect(other.cert.pem()).await).1.contains("certificate"));
}

#[tokio::test]
async fn an_owner_makes_lists_locks_and_polices_a_room() {
    let (server, _data) = start().await;
    let (ann, bob) = (guest(server.url(), "Ann").await, guest(server.url(), "Bob").await);
    let settings = Settings { password: Some("sesame".into()), ..Settings::default() };
    let mut owner = ann.create("caves", settings, NoRules).await.unwrap();
    let code = owner.info().code.clone();
    let listing = bob.list(Some("caves")).await.unwrap();
    assert!(listing.games.iter().any(|game| game.title == "Tug of war"));
    assert_eq!(Vec::from_iter(listing.rooms.iter().map(|it| &it.room)), [owner.info()]);

    assert_eq!(refusal(bob.join("chess", NoRules).await), RefusalCode::NoGame);
    assert_eq!(refusal(bob.enter("BCDFGH", None, NoRules).await), RefusalCode::NoRoom);
    assert_eq!(refusal(bob.enter(&code, None, NoRules).await), RefusalCode::Password);
    let mut watcher = bob.spectate(&code.to_lowercase(), Some("sesame"), NoRules).await.unwrap();
    watcher.kick(owner.me()).unwrap();
    let refused =
        event(&mut watcher, |it| if let Event::Refused(it) = it { Some(it) } else { None });
    assert_eq!(refused.await.code, RefusalCode::NotOwner);

    owner.configure(Settings { locked: Some(true), ..Settings::default() }).unwrap();
    until(&mut watcher, |room| room.info().locked).await;
    owner.ban(watcher.me()).unwrap();
    for _ in 0..2 {
        assert_eq!(watcher.next_event().await.unwrap_err().code, CloseCode::Banned);
    }
    assert_eq!(refusal(bob.enter(&code, Some("sesame"), NoRules).await), RefusalCode::Banned);
}

#[tokio::test]
async fn leaving_or_dropping_a_room_frees_its_seat_and_passes_it_on() {
    let (server, _data) = start().await;
    let client = guest(server.url(), "Ann").await;
    let mut first = client.join("caves", NoRules).await.unwrap();
    let second = client.join("caves", NoRules).await.unwrap();
    let mut third = client.join("caves", NoRules).await.unwrap();
    first.chat("bye").unwrap();
    first.leave().await;
    drop(second);
    let events = until(&mut third, |room| room.owner() == room.me()).await;
    assert!(matches!(&events[0], Event::Chat { from: 1, text, .. } if text == "bye"));
    assert!(events.contains(&Event::Gone { player: 2, reason: GoneReason::Left }));
}

#[tokio::test]
async fn the_wrong_rules_are_an_error_that_leaves_no_seat_behind() {
    let (server, _data) = start().await;
    let client = guest(server.url(), "Ann").await;
    let mut room = client.join("arena", Script).await.unwrap();
    let (code, message) = closing(client.join("arena", NoRules).await);
    assert!(code == CloseCode::Fault && message.contains("needs its rules"), "{message}");
    let gone =
        event(
            &mut room,
            |it| if let Event::Gone { reason, .. } = it { Some(reason) } else { None },
        );
    assert_eq!(gone.await, GoneReason::Left);
    assert!(closing(client.join("tug", Script).await).1.contains("written in Rust"));
}
