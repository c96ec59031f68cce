//! Holds a finished story against the protocol's promises, and says which hard cases it met.

use std::collections::BTreeMap;

use thinwire_native::wire::{CloseCode, Rejection};
use thinwire_rollback::{Action, EffectStatus, Frame, PlayerId};
use thinwire_session::{Failure, SendId, SessionEvent};

use super::story::Story;
use crate::harness::Arrival;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    KeepsItsSeat,
    SameFinalState,
    TruePrediction,
    NoBacklog,
    LastInput,
    CommandOnce,
    MessageOnce,
    EffectOnce,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Case {
    ClockWentBackInAPress,
    ResumeResentAnOldPress,
    LateEventJustAfterAJoin,
    LateCommandSharedAFrame,
    CommandTooLate,
    CommandFoundNoRoom,
    CommandUndone,
    StampTooFarAhead,
    EffectUndone,
    LateJoin,
    HandOver,
    BatchAppliedAgain,
    DatagramLost,
    SessionReopened,
    LinkFoundClean,
}

impl Case {
    pub const ALL: [Self; 15] = [
        Self::ClockWentBackInAPress,
        Self::ResumeResentAnOldPress,
        Self::LateEventJustAfterAJoin,
        Self::LateCommandSharedAFrame,
        Self::CommandTooLate,
        Self::CommandFoundNoRoom,
        Self::CommandUndone,
        Self::StampTooFarAhead,
        Self::EffectUndone,
        Self::LateJoin,
        Self::HandOver,
        Self::BatchAppliedAgain,
        Self::DatagramLost,
        Self::SessionReopened,
        Self::LinkFoundClean,
    ];
}

type Check = fn(&Peer) -> Result<(), String>;

pub fn broken_promises(story: &Story) -> Vec<(Promise, String)> {
    let mut broken = Vec::new();
    for peer in (0..story.diaries.len()).map(|index| Peer { story, index }) {
        let checks: &[(Promise, Check)] = match story.recovered {
            false => &[(Promise::KeepsItsSeat, |peer| Err(format!("{:?}", peer.events().last())))],
            true => &[
                (Promise::SameFinalState, same_final_state),
                (Promise::TruePrediction, true_prediction),
                (Promise::NoBacklog, no_backlog),
                (Promise::LastInput, last_input),
                (Promise::CommandOnce, command_once),
                (Promise::MessageOnce, message_once),
                (Promise::EffectOnce, effect_once),
            ],
        };
        for (promise, check) in checks {
            broken.extend(
                check(&peer).err().map(|why| (*promise, format!("peer {}: {why}", peer.index))),
            );
        }
    }
    broken
}

pub fn cases(story: &Story) -> Vec<Case> {
    let peers: Vec<_> = (0..story.diaries.len()).map(|index| Peer { story, index }).collect();
    let is_late = |arrival: &Arrival| arrival.stamp < arrival.horizon;
    let failed = |failure| peers.iter().any(|peer| peer.failures().any(|it| it.1 == failure));
    let met = |case: &Case| match case {
        Case::ClockWentBackInAPress => story.diaries.iter().any(|it| it.clock_went_back_in_a_press),
        Case::ResumeResentAnOldPress => (story.net.arrivals.iter())
            .any(|it| it.resumes && is_late(it) && it.input().is_some_and(|keys| !keys.is_empty())),
        Case::LateEventJustAfterAJoin => peers.iter().any(|peer| {
            let soon = |stamp| {
                peer.actions().next().is_some_and(|join| stamp < join.0 + story.past_frames)
            };
            peer.arrivals().next().is_some_and(|first| is_late(first) && soon(first.stamp))
        }),
        Case::LateCommandSharedAFrame => {
            let mut frames = BTreeMap::<Frame, [bool; 2]>::new();
            for (frame, mark) in peers.iter().flat_map(Peer::commands) {
                let mut arrivals = story.net.arrivals.iter();
                let arrival =
                    arrivals.rfind(|it| it.argument() == Some(&mark.to_string())).unwrap();
                frames.entry(frame).or_default()[usize::from(is_late(arrival))] = true;
            }
            frames.values().any(|kinds| *kinds == [true, true])
        }
        Case::CommandTooLate => failed(Failure::Refused(Rejection::TooLate)),
        Case::CommandFoundNoRoom => failed(Failure::Refused(Rejection::NoRoom)),
        Case::CommandUndone => failed(Failure::Undone),
        Case::StampTooFarAhead => peers.iter().flat_map(Peer::events).any(
            |event| matches!(event, SessionEvent::Interrupted(why) if why.code == CloseCode::Ahead),
        ),
        Case::EffectUndone => peers.iter().any(|it| !it.effects(EffectStatus::Undone).is_empty()),
        Case::LateJoin => peers.len() > 2,
        Case::HandOver => story.handed_over,
        Case::BatchAppliedAgain => story.net.server.outcomes.repeats > 0,
        Case::DatagramLost => story.net.has_lost_datagrams(),
        Case::SessionReopened => story.net.has_reopened_a_session(),
        Case::LinkFoundClean => story.net.has_detached(),
    };
    Case::ALL.into_iter().filter(met).collect()
}

struct Peer<'a> {
    story: &'a Story,
    index: usize,
}

impl Peer<'_> {
    fn player(&self) -> PlayerId {
        self.story.net.peers[self.index].session.seat().unwrap().player()
    }

    fn events(&self) -> &[SessionEvent] {
        self.story.events(self.index)
    }

    fn arrivals(&self) -> impl Iterator<Item = &Arrival> {
        self.story.net.arrivals.iter().filter(|arrival| arrival.peer == self.index)
    }

    fn actions(&self) -> impl Iterator<Item = (Frame, &Action)> {
        self.story.net.server.actions(self.player())
    }

    /// Its commands that happened, in order, each with its mark.
    fn commands(&self) -> impl Iterator<Item = (Frame, u32)> {
        self.actions().filter_map(|(frame, action)| match action {
            Action::Command { argument, .. } => Some((frame, argument.parse().unwrap())),
            _ => None,
        })
    }

    /// The marks of the commands whose effects it was told have this status.
    fn effects(&self, status: EffectStatus) -> Vec<u32> {
        let marks = self.events().iter().filter_map(|event| match event {
            SessionEvent::Effect(it) if it.status == status => {
                it.effect.data.as_str()?.parse().ok()
            }
            _ => None,
        });
        marks.collect()
    }

    fn failures(&self) -> impl Iterator<Item = (SendId, Failure)> {
        self.events().iter().filter_map(|event| match event {
            SessionEvent::Failed { id, failure } => Some((*id, *failure)),
            _ => None,
        })
    }
}

fn expect(holds: bool, why: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(why()) }
}

fn same_final_state(peer: &Peer) -> Result<(), String> {
    let it = &peer.story.net.peers[peer.index];
    expect(it.compared > 2 && it.wrong_states.is_empty(), || {
        format!("wrong on {:?}", it.wrong_states)
    })
}

/// Once nothing more happens, what was drawn is what becomes final.
fn true_prediction(peer: &Peer) -> Result<(), String> {
    let (frame, drawn) = peer.story.diaries[peer.index].prediction.unwrap();
    expect(drawn == peer.story.net.server.state(frame), || format!("wrong on {frame}"))
}

/// No input waits for a later frame than its stamp, the present as it arrived, or the one before it.
fn no_backlog(peer: &Peer) -> Result<(), String> {
    let mut due = BTreeMap::new();
    for (arrival, input) in peer.arrivals().filter_map(|it| Some((it, it.input()?))) {
        let latest = due.entry(input).or_insert(0);
        *latest = arrival.stamp.max(arrival.horizon + peer.story.past_frames).max(*latest);
    }
    let mut previous = 0;
    for (frame, action) in peer.actions() {
        let Action::Input(input) = action else { continue };
        // An empty one may be the server's own release of the keys.
        if !input.is_empty() {
            expect(frame <= due[&**input].max(previous), || {
                format!("{input:?} waited for {frame}")
            })?;
        }
        previous = frame;
    }
    Ok(())
}

fn last_input(peer: &Peer) -> Result<(), String> {
    let (server, diary) = (&peer.story.net.server, &peer.story.diaries[peer.index]);
    let held =
        if diary.spectates { &[] } else { server.input_on(server.horizon() - 1, peer.player()) };
    expect(held == diary.last_input, || format!("holds {held:?}, not {:?}", diary.last_input))
}

/// Just those commands happen that were not reported as failed, once each and in order.
fn command_once(peer: &Peer) -> Result<(), String> {
    let mut failed: Vec<_> = peer.failures().map(|(id, _)| id).collect();
    failed.sort();
    expect(failed.is_sorted_by(|a, b| a < b), || format!("reported twice: {failed:?}"))?;
    let sent = peer.story.diaries[peer.index].commands.iter();
    let expected: Vec<_> = sent.filter(|it| !failed.contains(&it.0)).map(|it| it.1).collect();
    let happened: Vec<_> = peer.commands().map(|(_, mark)| mark).collect();
    expect(happened == expected, || format!("{happened:?} happened, not {expected:?}"))
}

/// No effect is final twice, or without having happened. No more are played than happen or are undone.
fn effect_once(peer: &Peer) -> Result<(), String> {
    let story = peer.story;
    let peers: Vec<_> = (0..story.diaries.len()).map(|index| Peer { story, index }).collect();
    let happened: Vec<_> = peers.iter().flat_map(Peer::commands).map(|(_, mark)| mark).collect();
    let mut finals = peer.effects(EffectStatus::Final);
    finals.sort_unstable();
    expect(finals.is_sorted_by(|a, b| a < b), || format!("final twice: {finals:?}"))?;
    let are_true = story.crashed || finals.iter().all(|mark| happened.contains(mark));
    expect(are_true, || format!("{finals:?} are final, and {happened:?} happened"))?;
    // The snapshot of a resume may skip the frames that would have undone one.
    let resumed = peer.events().iter().any(|it| matches!(it, SessionEvent::Resumed { .. }));
    let [played, undone] =
        [EffectStatus::Predicted, EffectStatus::Undone].map(|status| peer.effects(status).len());
    expect(resumed || played <= happened.len() + undone, || {
        format!("{played} played, {undone} undone, and {} happened", happened.len())
    })
}

/// Everyone gets a peer's messages once and in order, or else one of the two is told.
fn message_once(peer: &Peer) -> Result<(), String> {
    for receiver in 0..peer.story.diaries.len() {
        let events = peer.story.events(receiver);
        let marks = events.iter().filter_map(|event| match event {
            SessionEvent::Message { from, json } if *from == peer.player() => json.parse().ok(),
            _ => None,
        });
        let got: Vec<u32> = marks.collect();
        expect(got.is_sorted_by(|a, b| a < b), || format!("peer {receiver} got {got:?}"))?;
        let warned = peer.story.crashed && events.contains(&SessionEvent::Resumed { missed: true });
        for (id, mark, audience) in &peer.story.diaries[peer.index].messages {
            let excused =
                warned || !audience.contains(&receiver) || peer.failures().any(|it| it.0 == *id);
            expect(excused || got.contains(mark), || format!("peer {receiver} lacks {mark}"))?;
        }
    }
    Ok(())
}
