//! Four players use a kept room's bank at random, through drops, exits, returns, hand-overs and restarts.
//!
//! Nothing may ever be doubled. Nothing may be lost either, except what was on its way to or from the
//! store when the server crashed: the app neither repeats a deposit nor acknowledges an answer.

use std::cell::RefCell;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use thinwire_noita::{Report, Request};
use thinwire_rooms::{Control, Room};

use crate::game::{Game, Goods};
use crate::harness::{App, GRACE, Table, seeded};

const NAMES: [&str; 4] = ["ann", "bob", "cat", "dan"];
const GOLD_EACH: i64 = 100;
const ITEMS_EACH: usize = 6;

/// Ten such items fill the bank, so that some deposits go back.
const ITEM_PADDING: usize = 6000;

#[derive(Debug, Clone)]
enum Step {
    AddGold(u32),
    AddItem(Index),
    TakeGold(u32),
    TakeItem(Index),
    Drop,
    Leave,
    BeKicked,
    /// Starts the app and its game again, if need be.
    Return,
    CloseGame,
    BecomeHost,
    StartAgain,
    EndAndStart,
    WaitOutGrace,
    /// The save that is under way reaches the store, and the room hears of it.
    Store,
    Restart,
    /// With whether the save that is under way reaches the store first.
    Crash(bool),
}

fn steps(has_crashes: bool) -> impl Strategy<Value = Vec<(usize, Step)>> {
    let step = prop_oneof![
        10 => (0..60_u32).prop_map(Step::AddGold),
        20 => any::<Index>().prop_map(Step::AddItem),
        10 => (0..60_u32).prop_map(Step::TakeGold),
        15 => any::<Index>().prop_map(Step::TakeItem),
        4 => Just(Step::Drop),
        1 => Just(Step::Leave),
        1 => Just(Step::BeKicked),
        28 => Just(Step::Return),
        2 => Just(Step::CloseGame),
        2 => Just(Step::BecomeHost),
        2 => Just(Step::StartAgain),
        1 => Just(Step::EndAndStart),
        1 => Just(Step::WaitOutGrace),
        20 => Just(Step::Store),
        1 => Just(Step::Restart),
        2 => any::<bool>().prop_map(move |it| if has_crashes { Step::Crash(it) } else { Step::Restart }),
    ];
    prop::collection::vec((0..NAMES.len(), step), 300)
}

#[derive(Default)]
struct Player {
    /// None while they are not in the room.
    app: Option<App>,
    is_ready: bool,
    game: Game,
}

/// How often the cases that matter came up.
#[derive(Debug, Default)]
struct Coverage {
    items_paid_out: usize,
    failed_takes: usize,
    hand_overs: usize,
    lost_in_crashes: usize,
}

struct World {
    table: Table,
    players: [Player; 4],
    stored: Vec<u8>,
    storing: Option<Vec<u8>>,
    /// What has been deposited or asked for since the store last had nothing to do.
    in_flight: Goods,
    /// All that was in flight at a crash.
    at_risk: Goods,
}

impl World {
    fn new() -> Self {
        let (mut table, apps) = Table::kept(NAMES);
        table.start(apps[0]);
        let stored = table.store().unwrap();
        let players = apps.map(|app| {
            let items = (0..ITEMS_EACH).map(|number| format!("{} {number}", app.1)).collect();
            let game = Game { pocket: Goods { gold: GOLD_EACH, items }, ..Game::default() };
            Player { app: Some(app), is_ready: true, game }
        });
        let (in_flight, at_risk) = Default::default();
        Self { table, players, stored, storing: None, in_flight, at_risk }
    }

    fn step(&mut self, who: usize, step: Step) {
        let (table, player) = (&mut self.table, &mut self.players[who]);
        match (step, player.app) {
            (Step::Return, app) => {
                let app =
                    *player.app.insert(app.unwrap_or_else(|| table.join(NAMES[who]).unwrap()));
                player.is_ready = true;
                table.ready(app, true);
            }
            (Step::Drop, Some(app)) => {
                table.0.disconnect(app.0);
                (player.app, player.game.bank) = (None, Goods::default());
            }
            // The first player keeps their seat, since a room ends with its last.
            (Step::Leave, Some(app)) if who > 0 => table.0.request(app.0, Request::Leave).unwrap(),
            (Step::BeKicked, _) if who > 0 => {
                table.0.control(Control::Kick { user: NAMES[who].into(), reason: "out".into() })
            }
            (Step::CloseGame, Some(app)) => {
                player.is_ready = false;
                table.ready(app, false);
            }
            (Step::BecomeHost, Some(app)) => {
                table.0.request(app.0, Request::HandOver(app.1.into())).unwrap()
            }
            (Step::StartAgain, Some(app)) => table.start(app),
            (Step::EndAndStart, Some(app)) if table.0.room.listing().owner == app.1 => {
                table.say(app, "/endrun");
                table.start(app);
            }
            (Step::WaitOutGrace, _) => table.0.advance(GRACE),
            (Step::Store, _) => self.finish_storing(),
            (Step::Restart, _) => {
                table.0.control(Control::Shutdown);
                self.deliver();
                self.stored = self.storing.take().unwrap();
                self.restart();
            }
            (Step::Crash(is_stored), _) => {
                self.stored =
                    self.storing.take().filter(|_| is_stored).unwrap_or(self.stored.clone());
                self.at_risk.gold += self.in_flight.gold;
                self.at_risk.items.append(&mut self.in_flight.items);
                self.restart();
            }
            (step, Some(app)) if player.is_ready => self.transact(who, app, step),
            _ => {}
        }
        self.deliver();
    }

    /// As in the mod, a deposit leaves the pocket at once, and a take is of what the player sees.
    fn transact(&mut self, who: usize, app: App, step: Step) {
        let (table, Game { bank, pocket, .. }) = (&mut self.table, &mut self.players[who].game);
        let pick = |index: Index, goods: &Goods| {
            goods.items.iter().nth(index.index(goods.items.len().max(1))).cloned()
        };
        match step {
            Step::AddGold(amount) if i64::from(amount) <= pocket.gold => {
                pocket.gold -= i64::from(amount);
                self.in_flight.gold += i64::from(amount);
                table.add_gold(app, amount);
            }
            Step::TakeGold(amount) if i64::from(amount) <= bank.gold => {
                self.in_flight.gold += i64::from(amount);
                table.take_gold(app, amount);
            }
            Step::AddItem(index) => {
                let Some(id) = pick(index, pocket) else { return };
                pocket.items.remove(&id);
                table.add_items(app, 1 + index.index(4) as u32, &[&id], ITEM_PADDING);
                self.in_flight.items.insert(id);
            }
            Step::TakeItem(index) => {
                let Some(id) = pick(index, bank) else { return };
                table.take_item(app, &id);
                self.in_flight.items.insert(id);
            }
            _ => {}
        }
    }

    fn finish_storing(&mut self) {
        if let Some(save) = self.storing.take() {
            self.stored = save;
            self.table.0.report(Report::Saved);
        }
    }

    fn restart(&mut self) {
        self.table = Table::restored(&self.stored);
        for player in &mut self.players {
            (player.app, player.game.bank) = (None, Goods::default());
        }
    }

    /// Lets every message arrive, and checks that all open games show the same bank.
    fn deliver(&mut self) {
        self.table.0.advance(Duration::from_millis(100));
        let members = self.table.0.room.listing().members;
        for Player { app, game, .. } in &mut self.players {
            let Some(App(client, name)) = *app else { continue };
            game.apply_all(&self.table.0.received(client), name);
            app.take_if(|_| !members.iter().any(|it| it.id == name && it.present));
        }
        self.storing = self.table.take_save().or(self.storing.take());
        if self.storing.is_none() {
            self.in_flight = Goods::default();
        }
        let playing = self.players.iter().filter(|it| it.app.is_some() && it.is_ready);
        let banks: Vec<_> = playing.map(|player| &player.game.bank).collect();
        assert!(banks.iter().all(|bank| *bank == banks[0] && bank.gold >= 0), "{banks:?}");
    }

    /// Returns what is in no pocket, and not in the bank that a last restart brings back.
    fn count_losses(&mut self) -> Goods {
        while self.storing.is_some() {
            self.step(0, Step::Store);
        }
        let mut found = Table::restored(&self.stored).bank();
        for Goods { gold, items } in self.players.iter().map(|player| &player.game.pocket) {
            found.gold += gold;
            items.iter().for_each(|id| assert!(found.items.insert(id.clone()), "{id} is doubled"));
        }
        let all =
            NAMES.iter().flat_map(|name| (0..ITEMS_EACH).map(move |it| format!("{name} {it}")));
        let items = all.filter(|id| !found.items.contains(id)).collect();
        Goods { gold: GOLD_EACH * NAMES.len() as i64 - found.gold, items }
    }
}

/// Plays 300 seeded evenings, and passes each one's losses, and what was at risk, to `check`.
fn simulate(has_crashes: bool, check: impl Fn(&Goods, &Goods)) -> Coverage {
    let coverage = RefCell::new(Coverage::default());
    let evening = |steps: Vec<(usize, Step)>| {
        let (mut world, mut coverage) = (World::new(), coverage.borrow_mut());
        for (who, step) in steps {
            let pockets =
                |world: &World| world.players.each_ref().map(|it| it.game.pocket.items.len());
            let (host, before) = (world.table.0.room.listing().owner, pockets(&world));
            let is_store = matches!(step, Step::Store);
            world.step(who, step);
            coverage.hand_overs += usize::from(world.table.0.room.listing().owner != host);
            coverage.items_paid_out += usize::from(is_store && pockets(&world) != before);
        }
        let lost = world.count_losses();
        check(&lost, &world.at_risk);
        coverage.lost_in_crashes += lost.items.len();
        coverage.failed_takes += world.players.iter().map(|it| it.game.failed_takes).sum::<usize>();
        Ok(())
    };
    TestRunner::new(seeded(300)).run(&steps(has_crashes), evening).unwrap();
    coverage.into_inner()
}

#[test]
fn every_item_and_coin_is_conserved_through_drops_hand_overs_and_restarts() {
    let coverage = simulate(false, |lost, _| assert_eq!(*lost, Goods::default()));
    let Coverage { items_paid_out, failed_takes, hand_overs, .. } = coverage;
    assert!(items_paid_out > 1000 && failed_takes > 300 && hand_overs > 300, "{coverage:?}");
}

#[test]
fn a_crash_doubles_nothing_and_loses_only_what_was_in_flight() {
    let coverage = simulate(true, |lost, at_risk| {
        assert!((0..=at_risk.gold).contains(&lost.gold), "{lost:?} of {at_risk:?}");
        assert!(lost.items.is_subset(&at_risk.items), "{lost:?} of {at_risk:?}");
    });
    assert!(coverage.items_paid_out > 1000 && coverage.lost_in_crashes > 0, "{coverage:?}");
}
