//! What an engine's plugin calls, so that the engine's entities take the place of actors. It may change in any
//! release, so `netrole-bevy` names the exact version.
//!
//! A plugin gives a server or a client an [`Ecs`], through which that reaches components in place. It then takes
//! the steps of `update` itself, and runs the game's systems between them. netrole never calls those: it lists
//! [`Happening`]s.

pub mod client;
pub mod server;

use std::any::{Any, TypeId};
use std::time::Duration;

#[cfg(feature = "bevy019")]
pub use crate::schema::{EntityMap, Mapping};
pub use crate::sim::network::{Dialler, Network};
pub use crate::sim::settle::{Settling, Verifier, check_wait};
pub use crate::state::{ComponentIndex, EntityKey, RowWriter, Store, Writes};
pub use crate::world::entities::{Happening, ReceivedCall};
pub use crate::world::{CallType, ComponentType, Ecs, Target};

use crate::client::Client;
use crate::replication::{Clock, MAX_COMPONENTS};
use crate::schema::AnyId;
use crate::server::Server;
use crate::wire::{Exact, Rule, Wire};
use crate::world::{Arguments, Error, Reply, Scene, Schema, World, entities, moves};

/// The schema of a game that is made of these.
///
/// # Panics
///
/// If there are over 1,024 components.
pub fn schema(game: String, components: Vec<ComponentType>, calls: Vec<CallType>) -> Schema {
    assert!(
        components.len() <= MAX_COMPONENTS,
        "a game can replicate {MAX_COMPONENTS} types of component at most"
    );
    Schema::of_entities(game, components, calls)
}

/// The index of the game's component that has this type.
pub fn component_index(schema: &Schema, component: TypeId) -> Option<ComponentIndex> {
    schema.entities().component_index(component)
}

/// The name by which logs and errors know that component.
pub fn component_name(schema: &Schema, component: TypeId) -> Option<&str> {
    Some(&schema.entities().component(component_index(schema, component)?).name)
}

/// The index of the call or input that has this type.
pub fn call_index(schema: &Schema, call: TypeId) -> Option<usize> {
    schema.entities().call_index(call)
}

/// The number by which an id is sent.
pub fn id_to_bits(id: AnyId) -> u64 {
    id.0
}

/// Undoes [`id_to_bits`].
pub fn id_from_bits(bits: u64) -> AnyId {
    AnyId::from_bits(bits)
}

/// The engine, for a sight test or a priority function.
pub fn ecs_of<'a, E: Ecs>(scene: &Scene<'a>) -> Option<&'a E> {
    (entities::ecs(scene.world)? as &dyn Any).downcast_ref()
}

/// A server or a client.
pub trait Machine {
    /// What both do with entities.
    fn entities(&mut self) -> Entities<'_>;
}

impl Machine for Server {
    fn entities(&mut self) -> Entities<'_> {
        Entities(&mut self.world)
    }
}

impl Machine for Client {
    fn entities(&mut self) -> Entities<'_> {
        Entities(&mut self.world)
    }
}

/// A tick that an engine is to run.
#[derive(Clone, Copy, Debug)]
pub struct Tick {
    /// By this machine's count.
    pub own: u64,
    /// The server's that it stands for.
    pub server: u64,
    /// Its real length.
    pub length: Duration,
    /// The game time in it.
    pub dt: Duration,
    /// The game time at its end.
    pub elapsed: Duration,
}

impl Tick {
    /// The one that has just been begun.
    fn of(world: &World) -> Self {
        let (own, rate) = (world.tick(), world.tick_rate());
        let server = world.moves().timeline().server_tick(own);
        let elapsed = world.time().scale_in(server).game_time_at(Clock { tick: server, rate });
        Self {
            own,
            server,
            length: Duration::from_secs(1) / rate,
            dt: Duration::from_secs_f32(world.time().dt()),
            elapsed,
        }
    }

    /// Comes after the counter has moved on. `None` in a pause.
    fn begin(world: &mut World) -> Option<Self> {
        world.expire_replies();
        (!world.time().is_standing()).then(|| Self::of(world))
    }
}

/// The entities of a server or a client.
pub struct Entities<'a>(&'a mut World);

impl<'a> Entities<'a> {
    /// Comes before anything else.
    pub fn set_ecs(self, ecs: impl Ecs) {
        entities::replace_ecs(self.0, Some(Box::new(ecs)));
    }

    /// What was given to [`Self::set_ecs`].
    pub fn ecs<E: Ecs>(self) -> Option<&'a mut E> {
        (entities::ecs_mut(self.0)? as &mut dyn Any).downcast_mut()
    }

    /// Takes the oldest.
    pub fn next_happening(self) -> Option<Happening> {
        entities::next_happening(self.0)
    }

    /// For an entity that the game has despawned, or no longer replicates.
    pub fn remove(self, id: AnyId) {
        if let Some(slot) = self.0.find(id) {
            self.0.doom(slot);
        }
    }

    /// The id of the next entity that is spawned for `spawner`, if its owner has made a move for this tick. In a
    /// replay, that entity is there already.
    pub fn next_spawn_id(self, spawner: AnyId) -> Option<AnyId> {
        moves::inputs::next_spawn_id(self.0, spawner)
    }

    /// Sends a call of the type that has this index.
    pub fn call<T: Wire>(self, id: AnyId, call: usize, value: &T) -> Result<(), Error> {
        entities::call(self.0, self.0.slot(id)?, call, value);
        Ok(())
    }

    /// Sends a call that has a reply.
    pub fn request<T: Wire, R: Wire + Send>(
        self,
        id: AnyId,
        call: usize,
        value: &T,
    ) -> Result<Reply<R>, Error> {
        Ok(entities::request(self.0, self.0.slot(id)?, call, value))
    }

    /// Answers a call, if its caller is waiting.
    pub fn answer<R: Wire>(self, call: &ReceivedCall, result: &R) {
        entities::answer(self.0, call, Some(arguments(result)));
    }

    /// Refuses a call, if its caller is waiting.
    pub fn refuse(self, call: &ReceivedCall) {
        entities::answer(self.0, call, None);
    }
}

fn arguments(value: &impl Wire) -> Arguments {
    let mut arguments = Arguments::default();
    arguments.put(Rule::new(Exact), value);
    arguments
}
