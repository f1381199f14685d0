//! A seek starts from a key frame, and finds what playing from the start would have.

use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use netrole::prelude::*;
use netrole::replay::{Playback, Replay, ReplayError};
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(cull_distance = 50.0)]
struct Crab {
    #[replicate(location, interpolate, quantize(step = 0.25))]
    position: [f32; 2],
    #[replicate]
    mood: u32,
    #[replicate(if = "net.initial")]
    birth: u32,
    /// Sometimes larger than a packet.
    #[replicate]
    hoard: Vec<u8>,
}

const PLACED: u32 = 4;
const SECONDS: u32 = 60;

fn schema() -> Schema {
    Schema::new("beach").with::<Crab>()
}

fn placed() -> Crab {
    Crab { mood: 7, hoard: vec![1; 1500], ..Crab::default() }
}

fn load(client: &mut Client) {
    if client.take_level_change().is_some() {
        for key in 0..PLACED {
            client.place(key, placed()).unwrap();
        }
    }
}

fn change_level(server: &mut Server, name: &str) -> Vec<Id<Crab>> {
    server.change_level(name);
    (0..PLACED).map(|key| server.place(key, placed()).unwrap()).collect()
}

/// A client's recording, the server's, and the bytes that the client was sent.
fn record(link: Link, seed: u64) -> ([Vec<u8>; 2], u64) {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), seed);
    let (tapes, mut rng) = ([(); 2].map(|()| Tape::default()), Rng::new(seed));
    let ann = sim.dial(link, ClientConfig::default());
    sim.client_mut(ann).record(tapes[0].clone()).unwrap();
    sim.server_mut().record(tapes[1].clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    let eye = spawn_for(&mut sim, ann, Crab::default());
    sim.server_mut().set_viewer(ann, eye).unwrap();

    let mut level = change_level(sim.server_mut(), "shore");
    let mut crabs: Vec<_> = (0..30).map(|_| sim.server_mut().spawn(Crab::default())).collect();
    for tick in 1..SECONDS * 30 {
        for id in &crabs {
            let crab = edit(&mut sim, *id);
            (crab.position[1], crab.mood) = ((tick % 40) as f32, rng.below(1000) as u32);
        }
        match tick % 900 {
            100 => edit(&mut sim, level[0]).hoard[9] = 2,
            120 => edit(&mut sim, level[1]).mood = tick,
            150 => edit(&mut sim, level[1]).position[0] = 500.0,
            200 => sim.server_mut().destroy(level[2]).unwrap(),
            0 => level = change_level(sim.server_mut(), "reef"),
            _ => {}
        }
        let index = rng.below(crabs.len());
        match rng.below(60) {
            0..3 => {
                let born = sim.server_mut().spawn(Crab { birth: tick, ..Crab::default() });
                sim.server_mut().destroy(std::mem::replace(&mut crabs[index], born)).unwrap();
            }
            3 => edit(&mut sim, crabs[index]).position[0] = [0.0, 500.0][rng.below(2)],
            4 if index < 5 => edit(&mut sim, crabs[index]).hoard = rng.bytes(1500),
            _ => {}
        }
        sim.run(1);
        load(sim.client_mut(ann));
    }
    (tapes.map(|tape| tape.bytes()), sim.traffic(ann).down_bytes)
}

fn start(replay: &Replay) -> Playback {
    replay.play(&schema(), ClientConfig::default(), |_| ()).unwrap()
}

fn seek(playback: &mut Playback, time: Duration) {
    playback.seek(time);
    while playback.position() < time {
        load(playback.client_mut());
        playback.update(Duration::ZERO);
    }
}

fn crabs(playback: &Playback) -> Vec<(Id<Crab>, Crab)> {
    assert_eq!(playback.client().disconnect_reason(), None);
    let mut crabs: Vec<_> =
        playback.client().iter::<Crab>().map(|(id, crab)| (id, crab.clone())).collect();
    crabs.sort_by_key(|(id, _)| *id);
    crabs
}

#[test]
fn a_seek_from_any_key_frame_finds_what_playing_found() {
    for seed in seeds(4) {
        for (side, file) in record(terrible(), seed).0.into_iter().enumerate() {
            let replay = Replay::from_bytes(file).unwrap();
            assert!(replay.key_frames().count() >= 3, "seed {seed}, side {side}");
            assert_eq!(replay.try_entries().find_map(Result::err), None);
            let (mut played, mut sought) = (start(&replay), start(&replay));
            for second in (3..SECONDS).step_by(4) {
                let time = ms(1000) * second;
                while played.position() < time {
                    played.update(ms(50).min(time - played.position()));
                    load(played.client_mut());
                }
                sought.seek(Duration::ZERO);
                seek(&mut sought, time);
                assert_eq!(crabs(&sought), crabs(&played), "seed {seed}, side {side}, {time:?}");
            }
        }
    }
}

#[test]
fn a_file_is_under_twice_the_traffic() {
    let (files, traffic) = record(Link::new(), 0);
    for file in files {
        assert!((file.len() as u64) < 2 * traffic, "{} bytes for {traffic}", file.len());
    }
}

#[derive(Default)]
struct Drive {
    bytes_read: AtomicUsize,
    is_unplugged: AtomicBool,
}

struct File(Cursor<Vec<u8>>, Arc<Drive>);

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_unplugged.load(Ordering::Relaxed) {
            return Err(io::Error::other("unplugged"));
        }
        let count = self.0.read(buffer)?;
        self.1.bytes_read.fetch_add(count, Ordering::Relaxed);
        Ok(count)
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_seek_reads_part_of_the_file_and_says_if_it_cannot() {
    let ([_, bytes], drive) = (record(Link::new(), 0).0, Arc::<Drive>::default());
    let length = bytes.len();
    let replay = Replay::open(File(Cursor::new(bytes), Arc::clone(&drive))).unwrap();
    let mut playback = start(&replay);
    drive.bytes_read.store(0, Ordering::Relaxed);
    seek(&mut playback, replay.duration());
    let (ending, read) = (crabs(&playback), drive.bytes_read.load(Ordering::Relaxed));
    // The hoards make key frames rare, so the last that leaves a run-up is a third from the end.
    assert!(read > 0 && read < length * 2 / 5, "{read} of {length} bytes");

    drive.is_unplugged.store(true, Ordering::Relaxed);
    let error = ReplayError::Io("unplugged".to_owned());
    seek(&mut playback, ms(20_000));
    assert_eq!(playback.error(), Some(&error));
    assert_eq!(replay.try_entries().last(), Some(Err(error)));

    drive.is_unplugged.store(false, Ordering::Relaxed);
    seek(&mut playback, replay.duration());
    assert_eq!((playback.error(), crabs(&playback)), (None, ending));
}

#[derive(Actor, Default)]
struct Chart {
    #[replicate(if = "net.initial")]
    coast: Vec<u8>,
    #[replicate]
    tides: Vec<u8>,
}

#[test]
fn a_seek_keeps_a_hidden_large_field_that_a_later_large_change_left_out() {
    let schema = schema().with::<Chart>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let (tapes, mut rng) = ([(); 2].map(|()| Tape::default()), Rng::new(0));
    let ann = sim.dial(Link::new(), ClientConfig::default());
    sim.client_mut(ann).record(tapes[0].clone()).unwrap();
    sim.server_mut().record(tapes[1].clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
    let (coast, tides) = (rng.bytes(3000), rng.bytes(3000));
    let chart = sim.server_mut().spawn(Chart { coast: coast.clone(), tides: rng.bytes(3000) });
    sim.run(60);
    edit(&mut sim, chart).tides = tides.clone();
    // A key frame is written only once there has been enough traffic to pay for it.
    let crab = spawn_for(&mut sim, ann, Crab::default());
    sim.server_mut().set_viewer(ann, crab).unwrap();
    for _ in 0..900 {
        edit(&mut sim, crab).hoard = rng.bytes(200);
        sim.run(1);
    }
    for (side, tape) in tapes.iter().enumerate() {
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        assert!(replay.key_frames().count() >= 2, "side {side}");
        let mut playback = replay.play(&schema, ClientConfig::default(), |_| ()).unwrap();
        seek(&mut playback, replay.duration());
        let found = playback.client().get(chart).unwrap();
        assert_eq!((found.coast == coast, found.tides == tides), (true, true), "side {side}");
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Helm {
    #[replicate(from = owner)]
    course: u32,
    #[replicate]
    bells: u32,
    #[replicate]
    log: Vec<u8>,
    #[replicate(location)]
    berth: [f32; 2],
}

#[methods]
impl Helm {
    fn quay() -> Self {
        Self { berth: [10.0, 0.0], ..Self::default() }
    }

    #[rpc(multicast, reliable)]
    fn ring(&mut self, _cx: &mut Cx<Self>) {}
}

/// A game that a client and the server both record. The client has placed a `Helm` with the key 0.
struct Voyage {
    sim: Sim,
    ann: ClientId,
    tapes: [Tape; 2],
    crab: Id<Crab>,
    rng: Rng,
}

impl Voyage {
    fn schema() -> Schema {
        schema().with::<Helm>()
    }

    fn new(link: Link, seed: u64) -> Self {
        let mut sim = Sim::new(Server::new(&Self::schema(), ServerConfig::default()), seed);
        let tapes = [(); 2].map(|()| Tape::default());
        let ann = sim.dial(link, ClientConfig::default());
        sim.client_mut(ann).record(tapes[0].clone()).unwrap();
        sim.client_mut(ann).place(0, Helm::default()).unwrap();
        sim.server_mut().record(tapes[1].clone()).unwrap();
        ticks_until(&mut sim, |sim| sim.client(ann).is_connected());
        let crab = spawn_for(&mut sim, ann, Crab::default());
        Self { sim, ann, tapes, crab, rng: Rng::new(seed) }
    }

    /// Runs with enough traffic to pay for key frames.
    fn sail(&mut self, seconds: u32) {
        for _ in 0..seconds * 30 {
            edit(&mut self.sim, self.crab).hoard = self.rng.bytes(100);
            self.sim.run(1);
        }
    }

    /// Checks a seek to the earliest time that starts from each key frame, and returns the last value.
    #[track_caller]
    fn assert_seeks_agree(&self, side: usize, id: Id<Helm>) -> Helm {
        let replay = Replay::from_bytes(self.tapes[side].bytes()).unwrap();
        let prepare = |client: &mut Client| {
            client.place(0, Helm::default()).unwrap();
            client.place(1, Helm::quay()).unwrap();
        };
        let start = || replay.play(&Self::schema(), ClientConfig::default(), prepare).unwrap();
        let (mut played, mut last) = (start(), None);
        for time in replay.key_frames().map(|time| time + ms(5000)) {
            while played.position() < time && !played.is_over() {
                played.update(ms(50));
            }
            let mut sought = start();
            sought.seek(played.position());
            last = played.client().get(id).cloned();
            assert_eq!(sought.client().get(id), last.as_ref(), "side {side}, {time:?}");
        }
        last.expect("a key frame with the actor")
    }
}

#[test]
fn a_seek_keeps_the_corrections_of_an_owners_fields() {
    let mut voyage = Voyage::new(Link::new(), 0);
    let helm = spawn_for(&mut voyage.sim, voyage.ann, Helm::default());
    voyage.sail(1);
    let corrected = Helm { course: 5, ..Helm::default() };
    *edit(&mut voyage.sim, helm) = corrected.clone();
    voyage.sail(20);
    assert_eq!(voyage.assert_seeks_agree(0, helm), corrected);
}

#[test]
fn a_seek_ignores_what_updates_repeat_of_an_owners_writes() {
    for seed in seeds(24) {
        let mut voyage = Voyage::new(terrible(), seed);
        let (sim, ann) = (&mut voyage.sim, voyage.ann);
        let helm = spawn_for(sim, ann, Helm::default());
        // On such a link, the write may arrive before the server takes the spawn for delivered.
        ticks_until(sim, |sim| sim.client(ann).contains(helm));
        sim.client_mut(ann).get_mut(helm).unwrap().course = 9;
        voyage.sail(20);
        voyage.assert_seeks_agree(0, helm);
    }
}

#[test]
fn a_seek_keeps_a_level_actor_that_is_no_longer_replicated() {
    for log_len in [3, 3000] {
        let mut voyage = Voyage::new(Link::new(), 0);
        let helm = voyage.sim.server_mut().place(0, Helm::default()).unwrap();
        let sent = Helm { course: 5, bells: 1, log: voyage.rng.bytes(log_len), berth: [0.0; 2] };
        *edit(&mut voyage.sim, helm) = sent.clone();
        voyage.sail(1);
        voyage.sim.server_mut().configure(helm, |it| it.remote_role = Role::None).unwrap();
        edit(&mut voyage.sim, helm).course = 6;
        voyage.sail(40);
        for side in 0..2 {
            assert_eq!(voyage.assert_seeks_agree(side, helm), sent);
        }
    }
}

#[test]
fn a_seek_keeps_the_state_that_came_with_the_last_call_on_a_level_actor() {
    let mut voyage = Voyage::new(Link::new(), 0);
    let helm = voyage.sim.server_mut().place(0, Helm::default()).unwrap();
    edit(&mut voyage.sim, helm).bells = 1;
    voyage.sail(1);
    edit(&mut voyage.sim, helm).bells = 2;
    voyage.sim.server_mut().with(helm, |helm, cx| helm.ring(cx)).unwrap();
    voyage.sim.server_mut().configure(helm, |it| it.remote_role = Role::None).unwrap();
    voyage.sail(40);
    for side in 0..2 {
        assert_eq!(voyage.assert_seeks_agree(side, helm).bells, 2);
    }
}

#[test]
fn a_seek_keeps_an_actor_whose_field_had_just_outgrown_a_packet() {
    let mut voyage = Voyage::new(Link::new(), 0);
    let helm = spawn_for(&mut voyage.sim, voyage.ann, Helm::default());
    voyage.sim.client_mut(voyage.ann).set_bandwidth(8000);
    voyage.sail(9);
    // The field is still on its way when the first key frame is due, and five seconds later.
    *edit(&mut voyage.sim, helm) =
        Helm { bells: 1, log: voyage.rng.bytes(60_000), ..Helm::default() };
    voyage.sail(60);
    voyage.assert_seeks_agree(0, helm);
}

#[test]
fn a_seek_finds_a_level_actor_that_stood_on_one_that_is_never_sent() {
    let mut voyage = Voyage::new(Link::new(), 0);
    let server = voyage.sim.server_mut();
    let quay = server.place(1, Helm::quay()).unwrap();
    server.configure(quay, |it| it.remote_role = Role::None).unwrap();
    let helm = server.place(0, Helm { berth: [1.0, 2.0], ..Helm::default() }).unwrap();
    server.attach(helm, quay).unwrap();
    voyage.sail(1);
    voyage.sim.server_mut().configure(helm, |it| it.remote_role = Role::None).unwrap();
    voyage.sail(40);
    assert_eq!(voyage.assert_seeks_agree(1, helm).berth, [11.0, 2.0]);
}

#[test]
fn a_seek_finds_a_level_actor_where_it_left_its_base() {
    for (is_base_destroyed, has_last_state) in [(false, false), (true, false), (false, true)] {
        let mut voyage = Voyage::new(Link::new(), 0);
        let (crab, server) = (voyage.crab, voyage.sim.server_mut());
        let raft = server.spawn(Helm::quay());
        let helm = server.place(0, Helm { berth: [1.0, 2.0], ..Helm::default() }).unwrap();
        server.attach(raft, crab).unwrap();
        server.attach(helm, raft).unwrap();
        server.set_viewer(voyage.ann, crab).unwrap();
        voyage.sail(1);
        edit(&mut voyage.sim, crab).position = [0.0, 20.0];
        voyage.sail(1);
        let server = voyage.sim.server_mut();
        if has_last_state {
            server.with(helm, |helm, cx| helm.ring(cx)).unwrap();
        }
        server.configure(helm, |it| it.remote_role = Role::None).unwrap();
        if is_base_destroyed {
            server.destroy(raft).unwrap();
        }
        voyage.sail(1);
        edit(&mut voyage.sim, crab).position = [30.0, 30.0];
        voyage.sail(40);
        for side in 0..2 {
            assert_eq!(voyage.assert_seeks_agree(side, helm).berth, [11.0, 22.0]);
        }
    }
}

#[test]
fn a_seek_agrees_on_a_level_actor_that_ended_before_its_base_was_recorded() {
    let mut voyage = Voyage::new(Link::new(), 0);
    let server = voyage.sim.server_mut();
    server.stop_recording();
    let raft = server.spawn(Helm::quay());
    let helm = server.place(0, Helm { berth: [1.0, 2.0], ..Helm::default() }).unwrap();
    server.attach(helm, raft).unwrap();
    voyage.sail(1);
    voyage.tapes[1] = Tape::default();
    let server = voyage.sim.server_mut();
    server.record(voyage.tapes[1].clone()).unwrap();
    server.with(helm, |helm, cx| helm.ring(cx)).unwrap();
    server.configure(helm, |it| it.remote_role = Role::None).unwrap();
    voyage.sail(40);
    assert_eq!(voyage.assert_seeks_agree(1, helm).berth, [1.0, 2.0]);
}
