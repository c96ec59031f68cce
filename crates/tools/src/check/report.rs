//! What `thinwire check` says of a game that passed.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{HumanBytes, HumanCount};
use thinwire_rollback::{MAX_STATE_BYTES, StateSize, TimelineConfig};
use thinwire_script::printable;

use super::idle_commands::IdleCommands;
use super::plan::RoomPlan;
use super::sync_test::SyncTestStats;

pub fn print(
    rooms: &[(RoomPlan, SyncTestStats)],
    idle: &IdleCommands,
    frame_rate: u32,
    out: &mut impl Write,
) -> io::Result<()> {
    if let Some(shared) = rooms.iter().find_map(|(_, stats)| stats.shared.as_deref()) {
        let shared = printable(shared);
        eprintln!("warning: {shared}. Saving makes two of it, so the rules must never change it");
    }
    let has_bots = rooms.iter().any(|(plan, _)| plan.has_bots);
    let advice = match has_bots {
        true => "Let `bot` send it, or play more --frames",
        false => "Give the game a `bot` that sends it",
    };
    for (name, sent) in idle.iter() {
        eprintln!(
            "warning: the command {name} never changed the state in {} tries, so what it does is \
             unchecked. {advice}",
            HumanCount(sent)
        );
    }
    rooms.iter().try_for_each(|(plan, stats)| print_room(plan, stats, out))?;
    let total =
        |count: fn(&SyncTestStats) -> u64| HumanCount(rooms.iter().map(|it| count(&it.1)).sum());
    let (rewinds, restores) = (total(|it| it.rewinds), total(|it| it.restores));
    writeln!(
        out,
        "Every state was the same through {rewinds} rewinds and {restores} restores in a fresh runtime."
    )?;
    let compared = total(|it| it.rounds);
    if compared.0 < rooms.iter().map(|(plan, _)| plan.frames).sum() {
        writeln!(
            out,
            "The state is large, so it was compared after only {compared} of the frames."
        )?;
    }
    // Random players may never leave a lobby, so their frames count only if there are no others.
    let timed = rooms.iter().filter(|(plan, _)| plan.has_bots == has_bots);
    if let Some(slowest) = timed.map(|(_, stats)| &stats.frame_times).max_by_key(|it| mean(it)) {
        print_times(slowest.clone(), has_bots, frame_rate, out)?;
    }
    let largest = rooms.iter().map(|(_, stats)| stats.largest_state_bytes).max().unwrap_or(0);
    let (largest, limit) = (HumanBytes(largest as u64), StateSize(MAX_STATE_BYTES));
    writeln!(out, "The largest state is {largest}, and the limit is {limit}.")
}

fn print_room(plan: &RoomPlan, stats: &SyncTestStats, out: &mut impl Write) -> io::Result<()> {
    let who = if plan.has_bots { "bots" } else { "players" };
    let [frames, joins, inputs, commands] =
        [plan.frames, stats.joins, stats.inputs, stats.commands].map(HumanCount);
    writeln!(
        out,
        "Played {frames} frames with up to {} {who}{}: {joins} joins, {inputs} input changes and \
         {commands} commands.",
        stats.most_players,
        printable(&plan.describe_options()),
    )
}

fn print_times(
    mut times: Vec<Duration>,
    has_bots: bool,
    frame_rate: u32,
    out: &mut impl Write,
) -> io::Result<()> {
    times.sort();
    let share = mean(&times).as_secs_f64() * f64::from(frame_rate);
    writeln!(
        out,
        "A frame takes {:.1?} on average and {:.1?} at the 99th percentile, so a room takes {:.1}% of a core.",
        mean(&times),
        times[(times.len() - 1) * 99 / 100],
        share * 100.0,
    )?;
    if !has_bots {
        writeln!(
            out,
            "The game has no `bot`, and random players may never have got past a lobby."
        )?;
    }
    if share > 0.25 {
        let replayed = TimelineConfig::native(frame_rate).past_frames;
        eprintln!(
            "warning: the rules are slow. A room slows down if they fall behind, and a client runs \
             {replayed} frames or more for each event that it had not predicted"
        );
    }
    Ok(())
}

fn mean(times: &[Duration]) -> Duration {
    times.iter().sum::<Duration>() / times.len() as u32
}
