//! What the players and the network do, given a seed.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use thinwire_datagram::Mode;
use thinwire_native::wire::Target;
use thinwire_rollback::{Frame, Random};
use thinwire_session::{SendId, SessionEvent};

use crate::harness::{Checksum, Link, Net, SCORED, Udp, ms};

const PLAY: Duration = ms(8000);
const LONGEST_STALL_MS: u32 = 5000;

/// Enough for a cut that nobody notices, at the end of a stall, and then for a resume.
const LONGEST_RECOVERY: Duration = ms(25_000);

/// What one peer has done, to hold against what came of it.
#[derive(Default)]
pub struct Diary {
    pub last_input: Vec<u8>,
    /// Each with its argument, which is unique in the story and rises.
    pub commands: Vec<(SendId, u32)>,
    /// The same, and who had joined by then.
    pub messages: Vec<(SendId, u32, Vec<usize>)>,
    pub joined_at: Option<Instant>,
    pub spectates: bool,
    /// The room's time as it last pressed a key, by its clock and by its machine's.
    pressed: Option<(Duration, Instant)>,
    pub clock_went_back_in_a_press: bool,
    /// What it drew last.
    pub prediction: Option<(Frame, Checksum)>,
}

pub struct Story {
    pub net: Net,
    pub diaries: Vec<Diary>,
    pub past_frames: Frame,
    pub crashed: bool,
    pub handed_over: bool,
    pub recovered: bool,
    /// Predicting on every frame takes time, so only some stories do.
    pub watches_effects: bool,
    random: Random,
    marks: u32,
}

impl Story {
    pub fn play(seed: u32, drops_late_events: bool) -> Self {
        let mut story = Self::new(seed);
        story.net.drops_late_events = drops_late_events;
        story.add_peer();
        story.add_peer();
        let (end, pace_ms) = (story.net.now() + PLAY, story.pick(&[60, 200, 500]));
        while story.net.now() < end {
            let pause = story.up_to(pace_ms);
            story.net.run(pause);
            story.take_turn(pause);
        }
        story.recover();
        story
    }

    fn new(seed: u32) -> Self {
        let mut random = Random::for_frame(seed, 0);
        let frame_rate: u32 = [5, 10, 10, 15, 30, 30, 60][random.below(7) as usize];
        let past_frames = frame_rate.div_ceil(2);
        let mut declaration: Value = serde_json::from_str(SCORED).unwrap();
        declaration["frameRate"] = frame_rate.into();
        for key in ["maxLateness", "inputDelay"] {
            if random.below(4) == 0 {
                declaration[key] = random.below(past_frames + 1).into();
            }
        }
        let mut net = Net::new(&declaration.to_string(), seed);
        net.server.game_lag = ms([0, 1, 200][random.below(3) as usize]);
        // Whole batches, parts of them, and single frames.
        net.server.cpu_per_frame = Some(ms([0, 0, 1, 20][seed as usize % 4]));
        net.server.outcomes.lag = ms([0, 30, 400, 1500, 6000][seed as usize % 5]);
        let (diaries, crashed, handed_over, recovered, marks) = Default::default();
        let past_frames = past_frames.into();
        let watches_effects = seed.is_multiple_of(5);
        Self {
            net,
            diaries,
            past_frames,
            crashed,
            handed_over,
            recovered,
            watches_effects,
            random,
            marks,
        }
    }

    fn add_peer(&mut self) {
        let is_clean = self.random.below(3) == 0;
        let links = [(); 2].map(|()| {
            let (delay, jitter) = (self.pick(&[10, 100, 400]), self.pick(&[1, 30, 250]));
            let [loss, burst, duplication, reordering] = match is_clean {
                true => [0.0; 4],
                false => [0.1, 0.8, 0.2, 0.3].map(|most| self.pick(&[0.0, most / 5.0, most])),
            };
            let udp = Udp { loss, burst, duplication, reordering, ..Udp::default() };
            Link { delay: self.up_to(delay), jitter: self.up_to(jitter), stalled_until: None, udp }
        });
        let spectates = self.diaries.len() >= 2 && self.random.below(4) == 0;
        let datagrams =
            self.pick(&[None, Some(Mode::OnLoss), Some(Mode::OnLoss), Some(Mode::Always)]);
        let peer = self.net.add_with(datagrams, links, spectates);
        self.net.peers[peer].speed = 1.0 + self.pick(&[-0.01, -0.0002, 0.0, 0.0002, 0.01]);
        self.diaries.push(Diary { spectates, ..Diary::default() });
    }

    fn take_turn(&mut self, elapsed: Duration) {
        for (diary, peer) in self.diaries.iter_mut().zip(&self.net.peers) {
            diary.joined_at = diary.joined_at.or(peer.session.seat().map(|_| self.net.now()));
        }
        let peer = self.random.below(self.diaries.len() as u32) as usize;
        let has_joined = self.diaries[peer].joined_at.is_some();
        if has_joined && self.watches_effects {
            let _ = self.net.act(peer, |session, now| session.watch_effects(now));
        }
        // Misfortunes come about once a second, however busy the players are.
        if self.random.fraction() < elapsed.as_secs_f64() {
            match self.random.below(20) {
                0..5 => self.stall(peer),
                5..9 if has_joined => self.cut(peer),
                9..12 if has_joined => self.leap(peer),
                12..16 if self.diaries.len() < 4 => self.add_peer(),
                16..18 => self.restart(),
                18..20 => self.block_udp(peer),
                _ => {}
            }
        }
        if has_joined && !self.diaries[peer].spectates {
            match self.random.below(10) {
                0..6 => self.change_input(peer),
                6..9 => (0..self.pick(&[1, 1, 4])).for_each(|_| self.command(peer)),
                _ => self.message(peer),
            }
            self.draw(peer);
        }
    }

    fn stall(&mut self, peer: usize) {
        let (up, down) = self.outage();
        let peer = &mut self.net.peers[peer];
        peer.up.stalled_until = peer.up.stalled_until.max(up);
        peer.down.stalled_until = peer.down.stalled_until.max(down);
    }

    fn block_udp(&mut self, peer: usize) {
        let (up, down) = self.outage();
        let peer = &mut self.net.peers[peer];
        (peer.up.udp.blocked_until, peer.down.udp.blocked_until) = (up, down);
    }

    /// Until when each direction is out, if it is.
    fn outage(&mut self) -> (Option<Instant>, Option<Instant>) {
        let until = Some(self.net.now() + self.up_to(LONGEST_STALL_MS));
        self.pick(&[(until, until), (until, None), (None, until)])
    }

    /// Its clock runs ahead of the room's, until a pong sets it back.
    fn leap(&mut self, peer: usize) {
        let leap = ms(300) + self.up_to(1700);
        self.net.peers[peer].leapt += leap;
    }

    fn cut(&mut self, peer: usize) {
        let client = Some(self.up_to(3000)).filter(|_| self.random.below(20) > 0);
        let server = Some(self.up_to(3000)).filter(|_| self.random.below(3) > 0);
        self.net.cut(peer, client, server);
    }

    /// A seat that no save holds cannot be resumed, so it waits until all are a sweep old.
    fn restart(&mut self) {
        let saved =
            |diary: &Diary| diary.joined_at.is_some_and(|at| at + ms(1100) < self.net.now());
        if self.diaries.iter().all(saved) {
            let in_good_order = self.random.below(2) == 0;
            *(if in_good_order { &mut self.handed_over } else { &mut self.crashed }) = true;
            self.net.stop_server(in_good_order);
            let downtime = self.up_to(1500);
            self.net.run(downtime);
            self.net.server.restore();
        }
    }

    fn change_input(&mut self, peer: usize) {
        let local = self.net.local(peer);
        let time = self.net.seat(peer).time(local);
        let mark = (self.mark() as u16) << 2 | self.random.below(4) as u16;
        let diary = &mut self.diaries[peer];
        diary.last_input.clear();
        match diary.pressed.take() {
            Some((then, local_then)) if self.random.below(3) > 0 => {
                diary.clock_went_back_in_a_press |= time + ms(250) < then + (local - local_then);
            }
            _ => {
                diary.pressed = Some((time, local));
                diary.last_input.extend(&mark.to_le_bytes()[..1 + usize::from(mark > 255)]);
            }
        }
        self.net.set_input(peer, &self.diaries[peer].last_input);
    }

    fn command(&mut self, peer: usize) {
        let (name, mark) = (self.pick(&["fire", "build"]), self.mark());
        if let Ok(id) = self.net.act(peer, |session, now| session.command(now, name, &json!(mark)))
        {
            self.diaries[peer].commands.push((id, mark));
        }
    }

    fn message(&mut self, peer: usize) {
        let mark = self.mark();
        let id = self.net.act(peer, |session, now| session.send(now, Target::Others, &json!(mark)));
        let others = (0..self.diaries.len()).filter(|other| *other != peer);
        let audience = others.filter(|other| self.diaries[*other].joined_at.is_some()).collect();
        self.diaries[peer].messages.push((id.unwrap(), mark, audience));
    }

    /// Lets the network heal, and then every frame with an event become final.
    fn recover(&mut self) {
        let (give_up, mut calm) = (self.net.now() + LONGEST_RECOVERY, 0);
        while calm < 3 && self.net.now() < give_up {
            for _ in 0..4 {
                self.net.run(ms(250));
                (0..self.diaries.len()).for_each(|peer| self.draw(peer));
            }
            let calm_peers = (0..self.diaries.len()).filter(|peer| self.is_calm(*peer)).count();
            calm = if calm_peers == self.diaries.len() { calm + 1 } else { 0 };
        }
        self.recovered = calm == 3;
        if !self.recovered {
            return;
        }
        let newest = self.diaries.iter().filter_map(|diary| diary.prediction).map(|it| it.0).max();
        while self.net.server.horizon() < newest.unwrap_or(0) {
            self.net.run(ms(100));
        }
    }

    /// Whether a peer is up to date, and the server has all that it sent.
    fn is_calm(&mut self, peer: usize) -> bool {
        let (now, horizon) = (self.net.now(), self.net.server.horizon());
        let peer = &mut self.net.peers[peer];
        let stalled = peer.up.stalled_until.max(peer.down.stalled_until) > Some(now);
        peer.session.seat_mut().is_some_and(|seat| {
            let follows = seat.predictor().unwrap().final_frame() + 3 * self.past_frames >= horizon;
            follows && !stalled && seat.is_live() && seat.unconfirmed() == 0
        })
    }

    pub fn events(&self, peer: usize) -> &[SessionEvent] {
        &self.net.peers[peer].events
    }

    fn draw(&mut self, peer: usize) {
        let local = self.net.local(peer);
        let Some(seat) = self.net.peers[peer].session.seat_mut() else { return };
        let present = seat.present(local);
        let (frame, state) = seat.predictor().unwrap().predict(present).unwrap();
        self.diaries[peer].prediction = Some((frame, *state));
    }

    fn mark(&mut self) -> u32 {
        self.marks += 1;
        self.marks
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.below(choices.len() as u32) as usize]
    }

    pub fn up_to(&mut self, milliseconds: u32) -> Duration {
        Duration::from_micros(self.random.below(milliseconds * 1000).into())
    }
}
