pub use std::time::Duration;

pub use bevy::prelude::*;
pub use netrole::{ClientId, Options};
pub use netrole_bevy::prelude::*;
pub use netrole_bevy::sim::{Link, Sim};

#[derive(Component, Replicate, Default, Clone, Copy, Debug, PartialEq)]
pub struct Health(#[replicate] pub u32);

#[derive(Component, Replicate, Default, Clone, Copy, Debug, PartialEq)]
pub struct Shield(#[replicate] pub u32);

#[derive(Component, Replicate, Default, Clone, Copy, Debug, PartialEq)]
pub struct Burning;

/// What a test's observers have seen, in order.
#[derive(Resource, Default)]
pub struct Log(Vec<String>);

impl Log {
    pub fn add(&mut self, line: impl ToString) {
        self.0.push(line.to_string());
    }
}

pub fn log(world: &mut World) -> Vec<String> {
    std::mem::take(&mut world.resource_mut::<Log>().0)
}

#[derive(Component, Replicate, Default, Clone, Debug, PartialEq)]
pub struct Cards(#[replicate(if = "net.owner || net.replay", reset)] pub u32);

pub fn base(app: &mut App) -> &mut App {
    app.add_plugins(NetrolePlugin::new("test"))
        .init_resource::<Log>()
        .replicate_transform()
        .replicate::<Health>()
        .replicate::<Shield>()
        .replicate::<Burning>()
}

pub fn slow() -> Link {
    Link::new().rtt(Duration::from_millis(200))
}

pub fn lossy() -> Link {
    slow().jitter(Duration::from_millis(40)).loss(0.25).duplicate(0.05)
}

pub fn game(link: Link, more: fn(&mut App) -> &mut App) -> (Sim, ClientId, ClientId) {
    let mut sim = Sim::new(move |app| _ = more(base(app)), ServerConfig::default(), 7);
    let (ann, bob) = (sim.connect(link.clone()).unwrap(), sim.connect(link).unwrap());
    (sim, ann, bob)
}

pub fn spawn(sim: &mut Sim, bundle: impl Bundle) -> Entity {
    sim.server_mut().spawn((Replicated, bundle)).id()
}

pub fn spawn_for(sim: &mut Sim, client: ClientId, bundle: impl Bundle) -> Entity {
    let owner = OwnedBy(sim.client_entity(client));
    spawn(sim, (owner, bundle))
}

pub fn seen<C: Component + Clone>(sim: &Sim, entity: Entity, client: ClientId) -> Option<C> {
    sim.client(client).get::<C>(sim.copy_of(entity, client)?).cloned()
}

pub fn has<C: Component>(sim: &Sim, entity: Entity, client: ClientId) -> bool {
    sim.copy_of(entity, client).is_some_and(|copy| sim.client(client).get::<C>(copy).is_some())
}

#[track_caller]
pub fn copy(sim: &mut Sim, entity: Entity, client: ClientId) -> EntityWorldMut<'_> {
    let copy = sim.copy_of(entity, client).unwrap();
    sim.client_mut(client).entity_mut(copy)
}

pub fn all<C: Component + Clone>(world: &mut World) -> Vec<C> {
    world.query::<&C>().iter(world).cloned().collect()
}

pub fn count<C: Component>(world: &mut World) -> usize {
    world.query::<&C>().iter(world).count()
}

pub fn errors(world: &mut World) -> Vec<String> {
    world.resource_mut::<Messages<NetError>>().drain().map(|error| error.to_string()).collect()
}
