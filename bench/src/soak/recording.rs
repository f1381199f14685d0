//! Plays what was recorded, and compares where that ends with where the game did.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use netrole::prelude::*;
use netrole::replay::{Playback, Replay};

use super::actors::{self, Unit};
use super::guest::load_level;
use super::model::Model;
use super::script::ms;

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

/// The stamp, position and list of each unit that a replay must end with.
pub struct Ending(BTreeMap<Id<Unit>, (u32, [f32; 2], Vec<u8>)>);

impl Ending {
    /// Of the units that the server shares, as `scene` has them.
    pub fn of(model: &Model, scene: netrole::Scene) -> Self {
        let shared = model.units.iter().filter(|(id, facts)| {
            !model.is_exempt(**id)
                && !facts.is_unflushed
                && facts.settings.remote_role != Role::None
        });
        let held = shared.filter_map(|(id, _)| Some((*id, scene.get(*id)?)));
        Self(held.map(|(id, unit)| (id, (unit.stamp, unit.position, unit.list.clone()))).collect())
    }

    pub fn retain_same(&mut self, other: &Self) {
        self.0.retain(|id, values| other.0.get(id) == Some(values));
    }

    pub fn retain(&mut self, is_kept: impl Fn(Id<Unit>) -> bool) {
        self.0.retain(|id, _| is_kept(*id));
    }
}

impl Tape {
    fn play(&self) -> Playback {
        let replay = Replay::from_bytes(self.0.lock().unwrap().clone()).unwrap();
        let prepare = |client: &mut Client| {
            actors::prepare_client(client);
            load_level(client);
        };
        let mut playback =
            replay.play(&actors::schema(), ClientConfig::default(), prepare).unwrap();
        while !playback.is_over() {
            playback.update(ms(200));
            if playback.client_mut().take_level_change().is_some() {
                load_level(playback.client_mut());
            }
        }
        playback
    }

    pub fn check(&self, Ending(units): &Ending) {
        let playback = self.play();
        assert_eq!(playback.client().disconnect_reason(), None, "a replay does not play");
        for (id, (stamp, position, list)) in units {
            let copy = playback.client().get(*id);
            let shown = copy.map(|copy| (copy.stamp, copy.position, copy.list == *list));
            assert_eq!(shown, Some((*stamp, *position, true)), "a replay ends without {id:?}");
        }
    }
}
