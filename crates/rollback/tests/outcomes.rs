//! What leaves the rules: how calls are merged, when they are handed over, and their limits.

use std::sync::Arc;

use serde_json::{Value, json};
use thinwire_rollback::{
    Action, Event, Game, GameRules, Options, Output, Participant, Players, Random, Ranking, Report,
    Runner, Score, SimulationRequest, Step, Tick, canonical_order,
};

/// A game that makes these calls on each frame, and lists its state.
struct Caller(fn(&mut Output, u64));

impl Game for Caller {
    const DECLARATION: &str = r#"{
        "frameRate": 10,
        "leaderboards": { "wins": "sum", "lap": "lowest", "jump": "highest" }
    }"#;
    type State = Value;
    type Input = ();
    type Command = ();

    fn setup(&self, _: &mut Random) -> Value {
        json!({})
    }

    fn step(&self, _: &mut Value, tick: &mut Tick<Self>) {
        self.0(&mut tick.output, tick.frame);
    }

    fn listing(&self, state: &Value) -> Option<Value> {
        Some(state.clone())
    }
}

/// Players 1 and 2 are two seats of the user `ann`, and 3 is `bob`.
struct Room {
    runner: Runner,
    players: Players,
    frame: u64,
}

impl Room {
    fn new(game: Caller, state: Option<Value>) -> Self {
        let mut runner = Runner::new(Arc::new(GameRules::new(game).unwrap()));
        let state = state.map(|state| state.to_string().into());
        runner.run(SimulationRequest::Start { seed: 0, options: Options::new(), state });
        Self { runner, players: Players::new(), frame: 0 }
    }

    fn run(&mut self, frames: u64) -> Result<(), String> {
        for frame in self.frame..self.frame + frames {
            let join = |(player, user): (u32, &str)| {
                let action =
                    Action::Join { name: user.to_uppercase().into(), profile: user.into() };
                Event { frame, player, action }
            };
            let joins = [(1, "ann"), (2, "ann"), (3, "bob")].map(join);
            let events = if frame == 0 { joins.to_vec() } else { Vec::new() };
            let step = Step::take(frame, events, canonical_order, &mut self.players);
            self.frame += 1;
            self.runner.run(SimulationRequest::Step(step)).transpose().map_err(|it| it.message)?;
        }
        Ok(())
    }

    fn report(&mut self, state: bool) -> Result<Report, String> {
        let request = SimulationRequest::Report { frame: self.frame, hash: false, state };
        self.runner.run(request).unwrap().map_err(|fault| fault.message)
    }
}

#[test]
fn outcomes_are_merged_by_user_and_come_once_with_a_state() {
    let game = Caller(|output, frame| {
        let seat = 1 + frame as u32 % 2;
        for board in ["wins", "lap", "jump"] {
            output.score(seat, board, [5, 2, 9, 4][frame as usize]);
        }
        output.save(seat, json!({ "last": frame, format!("on{frame}"): null }));
        if frame == 1 {
            output.report(json!("half time"));
        }
    });
    let mut room = Room::new(game, None);
    room.run(2).unwrap();
    assert!(room.report(false).unwrap().outcomes.is_empty());
    room.run(2).unwrap();
    let outcomes = room.report(true).unwrap().outcomes;
    assert!(room.report(true).unwrap().outcomes.is_empty());

    assert_eq!(outcomes.users.keys().collect::<Vec<_>>(), ["ann"]);
    let ann = &outcomes.users["ann"];
    assert_eq!(ann.name, "ANN");
    assert_eq!(ann.scores["wins"], Score { ranking: Ranking::Sum, value: 20.0 });
    assert_eq!((ann.scores["lap"].value, ann.scores["jump"].value), (2.0, 9.0));
    assert_eq!(
        (ann.saved.len(), &ann.saved["last"], &ann.saved["on0"]),
        (5, &json!(3), &json!(null))
    );
    let [result] = &outcomes.results[..] else { panic!("{outcomes:?}") };
    assert_eq!((result.frame, &result.value), (1, &json!("half time")));
    let players: Vec<_> = result.players.iter().map(|it| (it.id, &*it.user)).collect();
    assert_eq!(players, [(1, "ann"), (2, "ann"), (3, "bob")]);
}

#[test]
fn a_wrong_call_is_a_fault_that_names_the_cause() {
    fn text(bytes: usize) -> Value {
        "x".repeat(bytes).into()
    }
    let fault = |game| Room::new(Caller(game), None).run(30).unwrap_err();
    for (message, cause) in [
        (fault(|it, _| it.save(4, json!({}))), "`save` on frame 0: player 4 is not in the game"),
        (fault(|it, _| it.save(1, json!([]))), "the values must be an object"),
        (
            fault(|it, frame| it.save(1, json!({ frame.to_string(): text(3000) }))),
            "frame 2: a user's saved data takes 9022 bytes as JSON, and the limit is 8192",
        ),
        (fault(|it, _| it.score(1, "win", 1)), r#"no leaderboard named "win""#),
        (fault(|it, _| it.score(1, "wins", f64::NAN)), "and not NaN"),
        (fault(|it, _| it.score(1, "wins", 1e300)), "and not 1e300"),
        (fault(|it, _| it.report(text(16 << 10))), "and the limit is 16384"),
        (fault(|it, _| it.report(json!(1))), "frame 23: the limit is 20 results at once, then one"),
        (fault(|it, _| it.report((0..49).fold(json!(1), |it, _| json!([it])))), "48 levels deep"),
        (fault(|it, _| it.emit("a", text(1024), 0)), "an effect takes 1028 bytes"),
        (fault(|it, _| (0..1025).for_each(|_| it.score(1, "wins", 1))), "over 1024 calls"),
    ] {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_burst_of_results_and_then_one_a_second_is_within_the_limit() {
    let game = Caller(|output, frame| match frame {
        0 => (0..20).for_each(|n| output.report(json!(n))),
        _ if frame.is_multiple_of(10) => output.report(json!(frame)),
        _ => {}
    });
    let mut room = Room::new(game, None);
    room.run(1001).unwrap();
    assert_eq!(room.report(true).unwrap().outcomes.results.len(), 120);
}

#[test]
fn each_join_and_leave_allows_one_more_result() {
    // A stranger comes and goes on every other frame, and then thirty players leave together.
    let events = |frame: u64| -> Vec<Event> {
        let join = Action::Join { name: "Ann".into(), profile: "ann".into() };
        let (players, action) = match frame {
            0 => (1..31, join),
            100 => (1..31, Action::Leave),
            _ if frame % 2 == 1 => (100 + frame..101 + frame, join),
            _ => (99 + frame..100 + frame, Action::Leave),
        };
        players.map(|id| Event { frame, player: id as u32, action: action.clone() }).collect()
    };
    let game = Caller(|output, frame| {
        (0..if frame.is_multiple_of(100) { 30 } else { 1 }).for_each(|n| output.report(json!(n)));
    });
    let mut room = Room::new(game, None);
    for frame in 0..=100 {
        let step = Step::take(frame, events(frame), canonical_order, &mut room.players);
        assert_eq!(room.runner.run(SimulationRequest::Step(step)), None);
    }
    assert_eq!(room.report(true).unwrap().outcomes.results.len(), 159);
}

#[test]
fn a_listing_is_a_small_object_that_may_close_the_room() {
    let is_open = |state| {
        let report = Room::new(Caller(|_, _| {}), Some(state)).report(false)?;
        Ok::<_, String>(report.listing.unwrap().is_open())
    };
    assert_eq!(is_open(json!({ "map": "big" })), Ok(true));
    assert_eq!(is_open(json!({ "open": false })), Ok(false));
    for (listing, cause) in [
        (json!({ "open": 0 }), "`listing` gave 0 for `open`, which must be true or false"),
        (json!("lobby"), r#"`listing` gave "lobby", and must give an object"#),
        (json!({ "a": "x".repeat(505) }), "`listing` gave 513 bytes, and the limit is 512"),
    ] {
        assert_eq!(is_open(listing), Err(cause.into()));
    }
}

#[test]
fn a_unit_test_can_make_a_tick_and_read_its_calls() {
    let game = Caller(|output, frame| output.report(json!(frame)));
    let mut tick = Tick::new(7, vec![Participant::new(4, ())]);
    game.step(&mut json!({}), &mut tick);
    assert_eq!((tick.dt, tick.owner), (0.1, 4));
    assert_eq!(tick.output.calls(), [thinwire_rollback::Call::Report(json!(7))]);
}
