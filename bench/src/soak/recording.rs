//! Plays what was recorded, and compares where that ends with where the game did.

use std::collections::{BTreeMap, BTreeSet};
use std::f32::consts::FRAC_PI_2;
use std::fmt::Debug;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrole::prelude::*;
use netrole::replay::{Playback, Replay};

use super::actors::{self, Chunk, Ground, HasRink, Parcel, Purse, Slider, Unit};
use super::guest::load_level;
use super::model::Model;
use super::pose::snap;
use super::script::{NAMES, ms};
use super::tally::Tally;

/// A seek starts from a key frame that is at least this much earlier.
const RUN_UP: Duration = Duration::from_secs(5);

/// A file in memory.
#[derive(Clone, Default)]
pub struct Tape(Arc<Mutex<Vec<u8>>>);

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The level actors that ceased to be relevant before the recorded client had placed them, each with
/// the newest stamp that it may have dropped.
pub type Missed = BTreeMap<Id<Unit>, u32>;

/// What a replay must end with.
pub struct Ending {
    /// The stamp, position and list of each.
    units: BTreeMap<Id<Unit>, (u32, [f32; 2], Vec<u8>)>,
    chunks: BTreeMap<Id<Chunk>, Ground>,
}

impl Ending {
    /// Of the units that the server shares, as `scene` has them.
    pub fn of(model: &Model, scene: netrole::Scene) -> Self {
        let shared = model.units.iter().filter(|(id, facts)| {
            !model.is_exempt(**id)
                && !facts.is_unflushed
                && facts.settings.remote_role != Role::None
        });
        let held = shared.filter_map(|(id, _)| Some((*id, scene.get(*id)?)));
        let units =
            held.map(|(id, unit)| (id, (unit.stamp, unit.position.map(snap), unit.list.clone())));
        Self { units: units.collect(), chunks: model.terrain.current(None) }
    }

    pub fn keep_chunks_of(&mut self, model: &Model, client: &Client) {
        self.chunks = model.terrain.current(Some(client));
    }

    pub fn retain_same(&mut self, other: &Self) {
        self.units.retain(|id, values| other.units.get(id) == Some(values));
        self.chunks.retain(|id, _| other.chunks.contains_key(id));
    }

    pub fn retain(&mut self, is_kept: impl Fn(Id<Unit>) -> bool) {
        self.units.retain(|id, _| is_kept(*id));
    }
}

fn start(replay: &Replay, has_rink: bool) -> Playback {
    let prepare = move |client: &mut Client| {
        actors::prepare_client(client, has_rink);
        load_level(client);
    };
    replay.play(&actors::schema(has_rink), ClientConfig::default(), prepare).unwrap()
}

/// Says whether the level had changed.
fn follow_level(playback: &mut Playback) -> bool {
    let has_changed = playback.client_mut().take_level_change().is_some();
    if has_changed {
        load_level(playback.client_mut());
    }
    has_changed
}

/// A key frame has no temporary or torn-off unit.
fn is_driven(client: &Client, id: Id<Unit>) -> bool {
    client.get(id).is_some_and(|unit| !unit.is_temporary) && client.role_of(id) != Role::Authority
}

/// The level actors that stand on a base which a key frame would lack, with their offsets.
fn adrift(client: &Client) -> impl Iterator<Item = (Id<Unit>, [f32; 2])> {
    let lacks_a_base = |id: Id<Unit>| {
        let bases = std::iter::successors(client.base_of(id), |base| client.base_of(*base));
        // A client can hold a loop for a moment.
        bases
            .take(NAMES.into())
            .any(|base| !client.downcast(base).is_some_and(|base| is_driven(client, base)))
    };
    let units = client.iter::<Unit>().filter(move |(id, unit)| unit.is_placed && lacks_a_base(*id));
    units.map(|(id, unit)| (id, unit.position))
}

/// Leaves out the positions of the `misplaced`.
fn copies(
    client: &Client,
    misplaced: &BTreeSet<Id<Unit>>,
) -> BTreeMap<Id<Unit>, impl Debug + PartialEq> {
    let driven = client.iter::<Unit>().filter(|(id, _)| is_driven(client, *id));
    let copies = driven.map(|(id, unit)| {
        let position = (!misplaced.contains(&id))
            .then_some((unit.position.map(snap), snap(unit.angle / FRAC_PI_2).rem_euclid(4.0)));
        let small = (unit.stamp, position, unit.secret, unit.plan, unit.loot, unit.birth, unit.aim);
        let large = (&unit.vault, &unit.list, &unit.tags, &unit.route, &unit.sketch, &unit.draft);
        let patched = (unit.rank, unit.pension, unit.emblem, unit.badge, &unit.banners);
        (id, (small, large, patched, unit.target, client.base_of(id), client.owner_of(id)))
    });
    copies.collect()
}

/// Leaves out the level's own props, whose exceptions are those of units.
fn pace_and_props(client: &Client) -> impl Debug + PartialEq + use<> {
    let purses = client.iter::<Purse>().filter(|(_, it)| !it.is_placed);
    let parcels = client.iter::<Parcel>().filter(|(_, it)| !it.is_placed);
    (
        (client.is_paused(), client.time_scale()),
        client.iter::<Slider>().map(|(id, it)| (id, it.position)).collect::<BTreeMap<_, _>>(),
        purses.map(|(id, purse)| (id, purse.deals())).collect::<BTreeMap<_, _>>(),
        parcels.map(|(id, it)| (id, (it.mark, client.is_lent(id)))).collect::<BTreeMap<_, _>>(),
    )
}

/// A seek from a key frame must find what playing from the start has. `offsets` are those of the units
/// that have been [`adrift`] since.
fn check_seek(
    replay: &Replay,
    played: &Playback,
    missed: &Missed,
    offsets: &BTreeMap<Id<Unit>, [f32; 2]>,
) {
    let has_rink = played.client().resource::<HasRink>().is_some();
    let (mut sought, time) = (start(replay, has_rink), played.position());
    sought.seek(time);
    while sought.position() < time {
        follow_level(&mut sought);
        sought.update(Duration::ZERO);
    }
    assert_eq!(sought.client().disconnect_reason(), None, "a key frame does not play");
    let [found, expected] = [&sought, played].map(|it| pace_and_props(it.client()));
    assert_eq!(found, expected, "a seek to {time:?} has another pace or other props");
    for (id, chunk) in sought.client().iter::<Chunk>() {
        assert!(chunk.is_sound(), "a seek to {time:?} has cells of {id:?} that never were");
    }
    // One that comes to rest without its base takes its offset for its place.
    let rests_at = |id: Id<Unit>, offset| {
        sought.client().base_of(id).is_none()
            && sought.client().get(id).is_some_and(|unit| unit.position == offset)
    };
    let misplaced = offsets.keys().copied().filter(|id| rests_at(*id, offsets[id])).collect();
    let (mut found, expected) =
        (copies(sought.client(), &misplaced), copies(played.client(), &misplaced));
    // Whoever joins after a level actor was torn off keeps the level's own.
    found.retain(|id, _| played.client().role_of(*id) != Role::Authority);
    // A key frame lacks the state that the recorded client dropped for want of a level.
    let stamp = |playback: &Playback, id| playback.client().get::<Unit>(id).map(|unit| unit.stamp);
    let was_dropped =
        |id| stamp(&sought, id) == Some(0) && stamp(played, id) <= missed.get(&id).copied();
    for (id, expected) in expected.iter().filter(|(id, _)| !was_dropped(**id)) {
        assert_eq!(found.get(id), Some(expected), "a seek to {time:?} has {id:?} otherwise");
    }
    assert_eq!(found.len(), expected.len(), "a seek to {time:?} has too many units");
}

impl Tape {
    pub fn start(server: &mut Server) -> Self {
        let tape = Self::default();
        server.record(tape.clone()).unwrap();
        tape
    }

    pub fn check(
        &self,
        Ending { units, chunks }: &Ending,
        missed: &Missed,
        has_rink: bool,
        tally: &mut Tally,
    ) {
        let replay = Replay::from_bytes(self.0.lock().unwrap().clone()).unwrap();
        assert_eq!(replay.try_entries().find_map(Result::err), None, "a replay cannot be dumped");
        let (mut playback, mut key_frames) =
            (start(&replay, has_rink), replay.key_frames().peekable());
        let mut were_adrift = BTreeMap::new();
        while !playback.is_over() {
            // Only what happens from the next key frame on matters to a seek from it.
            if key_frames.peek().is_some_and(|time| *time >= playback.position()) {
                were_adrift.clear();
            }
            were_adrift.extend(adrift(playback.client()));
            playback.update(ms(200));
            if !follow_level(&mut playback)
                && key_frames.next_if(|time| *time + RUN_UP <= playback.position()).is_some()
            {
                check_seek(&replay, &playback, missed, &were_adrift);
                tally.count("seeks", 1);
            }
        }
        assert_eq!(playback.client().disconnect_reason(), None, "a replay does not play");
        for (id, (stamp, position, list)) in units {
            let copy = playback.client().get(*id);
            let shown = copy.map(|copy| (copy.stamp, copy.position.map(snap), copy.list == *list));
            assert_eq!(shown, Some((*stamp, *position, true)), "a replay ends without {id:?}");
        }
        for (id, ground) in chunks {
            let shown = playback.client().get(*id).map(Chunk::ground);
            assert!(shown.as_ref() == Some(ground), "a replay ends with other ground in {id:?}");
        }
        tally.count("replays", 1);
    }
}
