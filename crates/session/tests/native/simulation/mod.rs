//! Real sessions play in a real room over bad links, with every misfortune drawn from one seed.
//!
//! `SEEDS=17..18 cargo test -p thinwire-session --test native simulation` replays seed 17.

mod checks;
mod ending;
mod story;

use std::collections::BTreeMap;
use std::ops::Range;

use self::checks::{Case, Promise};
use self::story::Story;

const SEEDS: Range<u32> = 0..2000;

fn seeds() -> Range<u32> {
    let Ok(range) = std::env::var("SEEDS") else { return SEEDS };
    let (start, end) = range.split_once("..").expect("SEEDS is a range, such as 0..100");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Plays each seed, on all cores, and returns the hard cases that each met.
fn play_all(seeds: Range<u32>) -> Vec<Case> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let play = |seed| {
        let mut story = Story::play(seed, false);
        let broken = checks::broken_promises(&story);
        assert!(broken.is_empty(), "seed {seed}: {broken:#?}");
        let cases = checks::cases(&story);
        let (applied, played) = ending::end(&mut story);
        assert_eq!(applied, played, "seed {seed}: outcomes did not take effect exactly once");
        cases
    };
    std::thread::scope(|scope| {
        let share = |first| seeds.clone().skip(first).step_by(threads).flat_map(play);
        let workers: Vec<_> =
            (0..threads).map(|at| scope.spawn(move || share(at).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

#[test]
fn every_promise_holds_on_every_seed() {
    let mut met = BTreeMap::from(Case::ALL.map(|case| (case, 0)));
    play_all(seeds()).into_iter().for_each(|case| *met.get_mut(&case).unwrap() += 1);
    println!("seeds that met each case: {met:#?}");
    assert!(met.values().all(|count| *count >= seeds().len() / 50), "a case is too rare: {met:#?}");
}

#[test]
fn a_server_that_drops_late_events_leaves_keys_stuck_and_loses_commands() {
    let broken = (0..40).flat_map(|seed| checks::broken_promises(&Story::play(seed, true)));
    let broken: Vec<_> = broken.map(|(promise, _)| promise).collect();
    for promise in [Promise::LastInput, Promise::CommandOnce, Promise::SameFinalState] {
        assert!(broken.contains(&promise), "{promise:?} held");
    }
}

#[test]
fn a_store_that_forgets_its_marks_repeats_outcomes() {
    let repeats = |seed| {
        let mut story = Story::play(seed, false);
        story.net.server.outcomes.ignores_marks = true;
        let (applied, played) = ending::end(&mut story);
        applied != played
    };
    assert!((0..100).any(repeats));
}
