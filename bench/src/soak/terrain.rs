//! Streams chunks on both sides, and keeps a model of who should have which.

use std::collections::{BTreeMap, BTreeSet};

use netrole::prelude::*;
use netrole::sim::Sim;

use super::actors::{Chunk, Ground, Rumbles};
use super::edits::{Cast, agree};
use super::script::{CHUNKS, ChunkIndex, ClientIndex, Landscaping, Streaming};

/// Above those of units and props.
const FIRST_KEY: u32 = 100;

/// A chunk that the server has.
struct Truth {
    id: Id<Chunk>,
    ground: Ground,
    owner: Option<ClientId>,
    /// That for which it waits.
    account: Option<ClientIndex>,
    deed: u32,
    hidden_from: BTreeSet<ClientId>,
}

struct Rumble {
    serial: u32,
    index: ChunkIndex,
    /// The clients to which the chunk was relevant.
    audience: Vec<ClientId>,
}

#[derive(Default)]
pub struct Terrain {
    living: BTreeMap<ChunkIndex, Truth>,
    /// What the server has unloaded in this level.
    saved: BTreeMap<ChunkIndex, Ground>,
    destroyed: BTreeSet<ChunkIndex>,
    /// What clients lack, each with the level in which it was unloaded.
    unloaded: BTreeMap<(ClientId, ChunkIndex), String>,
    /// Since the last rest: what clients have lacked at any time, and what they have lacked throughout.
    unsteady: BTreeSet<(ClientId, ChunkIndex)>,
    absent: BTreeSet<(ClientId, ChunkIndex)>,
    rumbles: Vec<Rumble>,
    /// The level that the server has last said each client has loaded.
    loaded: BTreeMap<ClientId, String>,
}

fn place_on(client: &mut Client, index: ChunkIndex, seed: u8) {
    client.place(FIRST_KEY + u32::from(index), Chunk::new(index, Ground::generated(seed))).unwrap();
}

/// Places the level's own on a client.
pub fn load(client: &mut Client) {
    (0..CHUNKS).for_each(|index| place_on(client, index, 0));
}

fn find(client: &Client, index: ChunkIndex) -> Option<(Id<Chunk>, &Chunk)> {
    client.iter::<Chunk>().find(|(_, chunk)| chunk.key == index)
}

impl Terrain {
    /// The chunks that a client must have as the server does. All, for an observer.
    pub fn current(&self, client: Option<&Client>) -> BTreeMap<Id<Chunk>, Ground> {
        let is_sent = |index, truth: &Truth| {
            client.is_none_or(|client| {
                !self.lacks(client, index) && !truth.hidden_from.contains(&client.id().unwrap())
            })
        };
        let sent = self.living.iter().filter(|(index, truth)| is_sent(**index, truth));
        sent.map(|(_, truth)| (truth.id, truth.ground.clone())).collect()
    }

    fn lacks(&self, client: &Client, index: ChunkIndex) -> bool {
        let level = client.id().and_then(|me| self.unloaded.get(&(me, index)));
        level.is_some_and(|level| level == client.level())
    }

    /// With no `seed` it comes back as it was saved.
    fn place(&mut self, server: &mut Server, index: ChunkIndex, seed: Option<u8>) -> Option<()> {
        let saved = self.saved.get(&index).filter(|_| seed.is_none()).cloned();
        let ground = saved.unwrap_or_else(|| Ground::generated(seed.unwrap_or(0)));
        let outcome = server.place(FIRST_KEY + u32::from(index), Chunk::new(index, ground.clone()));
        let is_free = !self.living.contains_key(&index) && !self.destroyed.contains(&index);
        assert_eq!(outcome.is_ok(), is_free, "placing a chunk gave {outcome:?}");
        let (id, hidden_from) = (outcome.ok()?, BTreeSet::new());
        self.living
            .insert(index, Truth { id, ground, owner: None, account: None, deed: 0, hidden_from });
        Some(())
    }

    /// Does something to the server's chunk. `clients` are those that the server has.
    pub fn landscape(
        &mut self,
        server: &mut Server,
        (cast, clients): (&Cast, &[ClientId]),
        (index, work): (ChunkIndex, Landscaping),
        serial: u32,
    ) -> Option<()> {
        if let Landscaping::Place(seed) = work {
            return self.place(server, index, seed);
        }
        let truth = self.living.get_mut(&index)?;
        let id = truth.id;
        match work {
            Landscaping::Place(_) => {}
            Landscaping::Unload => {
                server.unload(id).unwrap();
                self.saved.insert(index, self.living.remove(&index)?.ground);
            }
            Landscaping::Destroy => {
                server.destroy(id).unwrap();
                self.living.remove(&index);
                self.destroyed.insert(index);
            }
            Landscaping::Dig(count) => {
                truth.ground.dig(serial, count);
                truth.deed = serial;
                let chunk = server.get_mut(id).unwrap();
                chunk.set_ground(truth.ground.clone());
                (chunk.deed, chunk.moss) = (serial, serial);
            }
            Landscaping::SendTogether => {
                server.send_together(self.living.values().map(|truth| truth.id)).unwrap();
            }
            Landscaping::Rumble => {
                server.with(id, |chunk, cx| chunk.rumble(cx, serial)).unwrap();
                let audience = clients.iter().copied().filter(|it| !truth.hidden_from.contains(it));
                self.rumbles.push(Rumble { serial, index, audience: audience.collect() });
            }
            Landscaping::GiveTo(client) => {
                let client = cast.client(client)?;
                if agree(server.set_owner(id, client), clients.contains(&client)) {
                    (truth.owner, truth.account) = (Some(client), None);
                }
            }
            Landscaping::Hide(client, is_hidden) => {
                let client = cast.client(client)?;
                let outcome = server.override_relevancy(client, id, is_hidden.then_some(false));
                if agree(outcome, clients.contains(&client)) && is_hidden {
                    truth.hidden_from.insert(client);
                } else {
                    truth.hidden_from.remove(&client);
                }
            }
        }
        Some(())
    }

    /// Does something to a client's chunk. A replay's game always places the first seed, and so must a
    /// client that `is_recorded`.
    pub fn stream(
        &mut self,
        (client, is_recorded): (&mut Client, bool),
        (index, work): (ChunkIndex, Streaming),
        serial: u32,
    ) -> Option<()> {
        let me = client.id()?;
        match work {
            Streaming::Unload => {
                let (id, _) = find(client, index)?;
                client.unload(id).unwrap();
                assert!(!client.contains(id), "{me} keeps {id:?}");
                self.unloaded.insert((me, index), client.level().to_owned());
                self.unsteady.insert((me, index));
            }
            Streaming::Place(seed) => {
                self.lacks(client, index).then_some(())?;
                place_on(client, index, if is_recorded { 0 } else { seed });
                self.unloaded.remove(&(me, index));
                self.absent.remove(&(me, index));
            }
            Streaming::Sign => {
                let (id, _) =
                    find(client, index).filter(|(id, _)| client.owner_of(*id).is_some())?;
                client.get_mut(id)?.sign = serial;
            }
        }
        Some(())
    }

    pub fn change_level(&mut self) {
        self.living.clear();
        self.saved.clear();
        self.destroyed.clear();
        self.absent.clear();
    }

    /// Has what a client owns wait for its `account`, or else stay without an owner.
    pub fn disown(&mut self, client: ClientId, account: Option<ClientIndex>) {
        for truth in self.living.values_mut().filter(|truth| truth.owner == Some(client)) {
            (truth.owner, truth.account) = (None, account);
        }
    }

    pub fn give_back(&mut self, client: ClientId, account: ClientIndex) {
        for truth in self.living.values_mut().filter(|truth| truth.account == Some(account)) {
            (truth.owner, truth.account) = (Some(client), None);
        }
    }

    /// What a client owns is destroyed when it leaves.
    pub fn dismiss(&mut self, client: ClientId) {
        let owned = self.living.extract_if(.., |_, truth| truth.owner == Some(client));
        self.destroyed.extend(owned.map(|(index, _)| index));
    }

    /// For the server's word that a client has loaded the level.
    pub fn note_loaded(&mut self, sim: &Sim, client: ClientId) {
        let level = sim.server().level();
        assert_eq!(sim.client(client).level(), level, "{client} has loaded another level");
        let last = self.loaded.insert(client, level.to_owned());
        assert_ne!(last.as_deref(), Some(level), "{client} has loaded a level twice");
    }

    pub fn check_frame(&self, server: &Server, me: ClientId, client: &Client) {
        let has_loaded = self.loaded.get(&me).is_some_and(|level| level == server.level());
        assert_eq!(server.has_loaded(me), has_loaded, "whether {me} has loaded");
        for (id, chunk) in client.iter::<Chunk>() {
            assert!(chunk.is_sound(), "{me} has cells of {id:?} that never were");
            assert!(!self.lacks(client, chunk.key), "{id:?} has come back to {me} by itself");
        }
    }

    pub fn check_at_rest(&self, server: &Server, client: &Client) {
        let me = client.id().unwrap();
        assert!(server.has_loaded(me), "the server has not heard that {me} has loaded");
        for index in 0..CHUNKS {
            let is_expected = !self.lacks(client, index) && !self.destroyed.contains(&index);
            assert_eq!(find(client, index).is_some(), is_expected, "chunk {index} on {me}");
            let Some((id, copy)) = find(client, index) else { continue };
            let truth = self.living.get(&index).filter(|truth| !truth.hidden_from.contains(&me));
            let owned = truth.filter(|truth| truth.owner == Some(me));
            let expected = (owned.map(|_| me), owned.map_or(0, |truth| truth.deed));
            assert_eq!((client.owner_of(id), copy.deed), expected, "the deed of {id:?} on {me}");
            if let Some(truth) = truth {
                assert!(copy.ground() == truth.ground, "the ground of {id:?} differs on {me}");
                assert_eq!(copy.sign, server.get(id).unwrap().sign, "the sign of {id:?} on {me}");
            }
        }
        let Rumbles(heard) = client.resource().unwrap();
        assert!(heard.is_sorted_by(|a, b| a < b), "{me} heard rumbles twice or out of order");
        for Rumble { serial, index, audience } in &self.rumbles {
            let (is_meant, chunk) = (audience.contains(&me), (me, *index));
            let is_steady = !self.unsteady.contains(&chunk);
            let may_hear = is_meant && !self.absent.contains(&chunk);
            match heard.contains(serial) {
                true => assert!(may_hear, "{me} overheard the rumble of step {serial}"),
                false => {
                    assert!(!is_meant || !is_steady, "{me} missed the rumble of step {serial}")
                }
            }
        }
    }

    pub fn note_rest(&mut self, server: &Server) {
        self.unloaded.retain(|_, level| level == server.level());
        self.unsteady = self.unloaded.keys().copied().collect();
        self.absent.clone_from(&self.unsteady);
        self.rumbles.clear();
    }
}
