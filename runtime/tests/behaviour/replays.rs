//! Recording, and playing what was recorded.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use netrole::Error;
use netrole::insight::Profile;
use netrole::prelude::*;
use netrole::replay::{Entry, Playback, Replay, ReplayError};
use netrole::sim::{Link, Sim};

use crate::common::*;

// The kept replays have these types, so they must stay as they are.
#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Mood {
    #[default]
    Calm,
    Chasing {
        prey: AnyId,
        ticks: u16,
    },
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
struct Runner {
    #[replicate(location, predict, interpolate, quantize(step = 0.25))]
    position: [f32; 2],
    #[replicate(velocity, quantize(range = -8.0..=8.0, bits = 9))]
    velocity: [f32; 2],
    #[replicate(quantize(rotation, bits = 10))]
    rotation: glam::Quat,
    #[replicate(quantize(angle, bits = 8))]
    yaw: f32,
    #[replicate(if = "net.owner || net.replay", reset)]
    plan: u32,
    #[replicate]
    mood: Mood,
    #[replicate]
    bag: BTreeMap<String, Option<i64>>,
    #[replicate]
    diary: Vec<u8>,
}

#[methods]
impl Runner {
    #[rpc(server, predicted)]
    fn step(&mut self, _cx: &mut Cx<Self>) {
        self.position[0] += 1.0;
    }

    #[rpc(multicast, reliable)]
    fn shout(&mut self, cx: &mut Cx<Self>, number: u32) {
        note(cx, number);
        cx.emit(number);
    }

    #[on(tick)]
    fn turn(&mut self, cx: &mut Authority<Self>) {
        if cx.tick() < 150 {
            self.yaw += 0.1;
            self.rotation = glam::Quat::from_xyzw(0.0, self.yaw, 1.0, 2.0).normalize();
        }
    }
}

#[derive(Actor, Default)]
struct Gate(#[replicate] u8);

fn schema() -> Schema {
    Schema::new("kept").with::<Runner>().with::<Gate>()
}

fn load(client: &mut Client) {
    client.place(1, Gate(1)).unwrap();
}

type World = (Vec<(Id<Runner>, Runner)>, Vec<u8>);

fn world(client: &Client) -> World {
    let mut runners: Vec<_> =
        client.iter::<Runner>().map(|(id, runner)| (id, runner.clone())).collect();
    runners.sort_by_key(|(id, _)| *id);
    (runners, client.iter::<Gate>().map(|(_, gate)| gate.0).collect())
}

struct Recorded {
    sim: Sim,
    ann: ClientId,
    of_ann: Vec<u8>,
    of_all: Vec<u8>,
}

/// Ann has a runner, and so has a rival. A third is hidden, and others come and go.
fn record(link: Link, seed: u64) -> Recorded {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), seed);
    let gate = sim.server_mut().place(1, Gate(1)).unwrap();
    let [of_ann, of_all] = [(); 2].map(|()| Tape::default());
    let ann = sim.dial_resumable(link, ClientConfig::default());
    load(sim.client_mut(ann));
    sim.client_mut(ann).record(of_ann.clone()).unwrap();
    sim.server_mut().record(of_all.clone()).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).is_connected());

    let own = spawn_for(&mut sim, ann, Runner { plan: 1, ..Runner::default() });
    let [rival, hidden] =
        [2, 3].map(|plan| sim.server_mut().spawn(Runner { plan, ..Runner::default() }));
    sim.server_mut().configure(hidden, |settings| settings.hidden = true).unwrap();
    let mut passer = sim.server_mut().spawn(Runner::default());
    for tick in 0..120_u16 {
        let _ = sim.client_mut(ann).with(own, |own, cx| own.step(cx));
        let rival = edit(&mut sim, rival);
        (rival.position[1], rival.velocity[1]) = (f32::from(tick) / 4.0, 7.5);
        if tick % 10 == 0 {
            rival.mood = Mood::Chasing { prey: own.any(), ticks: tick };
            rival.bag.insert(format!("k{}", tick % 30), Some(-i64::from(tick)));
            rival.diary.extend([tick as u8; 300]);
            sim.server_mut().with(passer, |passer, cx| passer.shout(cx, tick.into())).unwrap();
            sim.server_mut().destroy(passer).unwrap();
            passer = sim.server_mut().spawn(Runner::default());
        }
        if tick == 60 {
            edit(&mut sim, gate).0 = 2;
            sim.break_connection(ann);
        }
        sim.run(1);
    }
    sim.settle().unwrap();
    Recorded { sim, ann, of_ann: of_ann.bytes(), of_all: of_all.bytes() }
}

fn start(bytes: &[u8]) -> Playback {
    Replay::from_bytes(bytes.to_vec())
        .unwrap()
        .play(&schema(), ClientConfig::default(), load)
        .unwrap()
}

fn played(bytes: &[u8]) -> Playback {
    let mut playback = start(bytes);
    while !playback.is_over() {
        playback.update(ms(16));
    }
    assert_eq!(playback.client().disconnect_reason(), None);
    playback
}

fn shouts() -> Vec<String> {
    (0..12).map(|number| (number * 10).to_string()).collect()
}

fn plans(client: &Client) -> Vec<u32> {
    world(client).0.iter().map(|(_, runner)| runner.plan).collect()
}

#[test]
fn a_clients_replay_ends_as_the_client_did_through_loss_and_a_resume() {
    for seed in seeds(8) {
        let Recorded { mut sim, ann, of_ann, .. } = record(terrible(), seed);
        let mut playback = played(&of_ann);
        assert_eq!(world(playback.client()), world(sim.client(ann)));
        assert_eq!((take_log(playback.client_mut()), log(&mut sim, ann)), (shouts(), shouts()));
        assert_eq!(plans(playback.client()), [1, 0, 0]);
    }
}

#[test]
fn an_observer_sees_everything_and_is_no_client() {
    let Recorded { mut sim, ann, of_all, .. } = record(terrible(), 1);
    let mut playback = played(&of_all);
    assert_eq!((plans(playback.client()), world(playback.client()).1), (vec![1, 2, 3, 0], vec![2]));
    assert_eq!((take_log(playback.client_mut()), server_log(&mut sim)), (shouts(), shouts()));
    assert_eq!(sim.server().clients().collect::<Vec<_>>(), [ann]);
    assert_eq!(sim.server_mut().drain_errors().count(), 0);
}

#[test]
fn a_server_can_start_to_record_in_the_middle() {
    let (mut sim, tape) = (record(Link::new(), 0).sim, Tape::default());
    sim.server_mut().record(tape.clone()).unwrap();
    sim.run(30);
    sim.server_mut().stop_recording();
    assert_eq!(plans(played(&tape.bytes()).client()), [1, 2, 3, 0]);
}

#[test]
fn seeking_either_way_gives_what_playing_gave_without_the_effects() {
    let bytes = record(terrible(), 2).of_ann;
    let mut playback = start(&bytes);
    let worlds: Vec<_> =
        (0..50).map(|_| (playback.update(ms(100)), world(playback.client())).1).collect();
    assert!(playback.client_mut().drain_events::<u32>().count() > 3 && worlds[20] != worlds[21]);
    for tenth in [30, 10, 11, 45, 0, 21] {
        playback.seek(ms(100) * (tenth + 1));
        assert_eq!(world(playback.client()), worlds[tenth as usize], "{tenth}");
        assert_eq!(playback.client_mut().drain_events::<u32>().count(), 0);
    }
    playback.seek(Duration::MAX);
    assert!(playback.is_over());
}

#[test]
fn speed_and_pause_steer_the_time_and_views_move_smoothly() {
    let mut playback = start(&record(Link::new(), 0).of_ann);
    playback.set_speed(4.0);
    playback.update(ms(250));
    playback.set_paused(true);
    playback.update(ms(250));
    assert_eq!(playback.position(), ms(1000));

    playback.set_paused(false);
    playback.set_speed(0.25);
    let [own, rival] = [0, 1].map(|index| world(playback.client()).0[index].0);
    let places =
        |playback: &Playback| [own, rival].map(|id| playback.client().view(id).unwrap().position);
    for _ in 0..40 {
        let before = places(&playback);
        playback.update(ms(20));
        let after = places(&playback);
        // In 5 ms the rival goes 0.0375. The other has no velocity, and eases through steps of 1.
        assert!((0.036..0.039).contains(&(after[1][1] - before[1][1])), "{before:?} {after:?}");
        assert!((0.0001..0.25).contains(&(after[0][0] - before[0][0])), "{before:?} {after:?}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_plays_up_to_the_cut() {
    let bytes = record(Link::new(), 0).of_all;
    let mut reached = Duration::ZERO;
    for length in (1000..bytes.len()).step_by(97) {
        for zeros in [0, 4096] {
            let cut = [&bytes[..length], &vec![0; zeros]].concat();
            let duration = Replay::from_bytes(cut).unwrap().duration();
            assert!(duration >= std::mem::replace(&mut reached, duration), "{length}");
        }
    }
    assert!(reached > ms(3900));
    let half = &bytes[..bytes.len() / 2];
    assert!(
        Replay::from_bytes(half.to_vec()).unwrap().is_cut()
            && !Replay::from_bytes(bytes.clone()).unwrap().is_cut()
    );
    let heard = take_log(played(half).client_mut());
    assert!(heard.len() > 2 && shouts().starts_with(&heard), "{heard:?}");
}

#[test]
fn foreign_damaged_and_later_files_are_refused() {
    let bytes = record(Link::new(), 0).of_ann;
    let error = |bytes: &[u8]| Replay::from_bytes(bytes.to_vec()).unwrap_err();
    let flipped = |at: usize| {
        bytes
            .iter()
            .enumerate()
            .map(|(index, byte)| byte ^ u8::from(index == at) << 1)
            .collect::<Vec<_>>()
    };
    for foreign in [&b""[..], b"PK\x03\x04 and so on and so forth", &bytes[..30]] {
        assert_eq!(error(foreign), ReplayError::NotAReplay);
    }
    assert!(matches!(error(&flipped(17)), ReplayError::LaterVersion { format: 514, .. }));
    for at in (20..bytes.len()).step_by(61) {
        assert!(matches!(error(&flipped(at)), ReplayError::Damaged(from) if from <= at), "{at}");
    }
    let other = Replay::from_bytes(bytes).unwrap().play(
        &Schema::new("kept").with::<Runner>(),
        ClientConfig::default(),
        load,
    );
    assert!(other.unwrap_err().to_string().contains("`Gate` was removed"));
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_game() {
    let (mut sim, [ann]) = game::<Gate, 1>();
    assert!(matches!(sim.client_mut(ann).record(io::sink()), Err(Error::Recording(_))));
    let bob = sim.dial(Link::new(), ClientConfig::default());
    sim.client_mut(bob).record(io::Cursor::new([0; 600])).unwrap();
    sim.server_mut().record(io::Cursor::new([0; 600])).unwrap();
    let gate = sim.server_mut().spawn(Gate(0));
    for number in 0..50 {
        edit(&mut sim, gate).0 = number;
        sim.run(1);
    }
    sim.settle().unwrap();
    assert!(matches!(
        sim.server_mut().drain_errors().collect::<Vec<_>>()[..],
        [Error::Recording(_)]
    ));
    assert!(matches!(
        sim.client_mut(bob).drain_errors().collect::<Vec<_>>()[..],
        [Error::Recording(_)]
    ));
    assert_eq!(copy(&sim, bob, gate).0, 49);
}

#[test]
fn a_replay_follows_a_change_of_level() {
    let (mut sim, tape) =
        (Sim::new(Server::new(&schema(), ServerConfig::default()), 0), Tape::default());
    sim.server_mut().record(tape.clone()).unwrap();
    sim.server_mut().place(1, Gate(1)).unwrap();
    sim.run(20);
    sim.server_mut().change_level("cave");
    let gate = sim.server_mut().place(1, Gate(5)).unwrap();
    sim.run(20);
    edit(&mut sim, gate).0 = 6;
    sim.run(20);

    let mut playback = start(&tape.bytes());
    playback.seek(playback.length());
    assert_eq!(playback.client_mut().take_level_change().as_deref(), Some("cave"));
    playback.set_paused(true);
    playback.update(ms(1));
    assert!(!playback.is_over());
    playback.set_paused(false);
    playback.client_mut().place(1, Gate(5)).unwrap();
    playback.update(ms(1));
    assert_eq!((playback.is_over(), world(playback.client()).1), (true, vec![6]));
}

#[test]
fn a_long_outage_is_played_in_few_ticks() {
    let config = ServerConfig::default().resume_grace(Duration::from_secs(1000));
    let (mut sim, tape) = (Sim::new(Server::new(&schema(), config), 0), Tape::default());
    let ann = sim.dial_resumable(Link::new(), ClientConfig::default());
    sim.client_mut(ann).record(tape.clone()).unwrap();
    let runner = sim.server_mut().spawn(Runner::default());
    sim.run(30);
    sim.set_link(ann, cut());
    sim.run(9000);
    sim.set_link(ann, Link::new());
    edit(&mut sim, runner).position = [3.0, 4.0];
    sim.settle().unwrap();

    let mut playback = start(&tape.bytes());
    playback.seek(Duration::MAX);
    assert!(
        playback.length() > ms(300_000) && playback.client().tick() < 1000,
        "{}",
        playback.client().tick()
    );
    assert_eq!(playback.client().view(runner).unwrap().position, [3.0, 4.0]);
}

/// These files are never written again: a later release must play what users have recorded.
#[test]
fn replays_of_format_1_still_play() {
    let kept: [(&[u8], &[u32]); 2] = [
        (include_bytes!("../kept/client-1.replay"), &[1, 0, 0]),
        (include_bytes!("../kept/observer-1.replay"), &[1, 2, 3, 0]),
    ];
    for (bytes, expected_plans) in kept {
        let mut playback = played(bytes);
        assert_eq!(
            (take_log(playback.client_mut()), &plans(playback.client())[..]),
            (shouts(), expected_plans)
        );
        let (runners, gates) = world(playback.client());
        let rival = &runners[1].1;
        assert_eq!(
            (rival.position, rival.diary.len(), rival.bag["k20"], gates),
            ([0.0, 29.75], 3600, Some(-110), vec![2])
        );
        assert_eq!(rival.mood, Mood::Chasing { prey: runners[0].0.any(), ticks: 110 });

        let mut profile = Profile::default();
        for (_, entry) in Replay::from_bytes(bytes).unwrap().entries() {
            if let Entry::Event(event) = entry {
                profile.add(&event);
            }
        }
        assert_eq!(profile.types["Runner"].rpcs["shout"].count, 12);
    }
    assert_eq!(include_str!("../kept/schema-1.txt").parse(), Ok(schema().export()));
}
