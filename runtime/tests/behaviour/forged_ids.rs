//! An id that a client has made from the number of another type's actor names nothing.

use netrole::SpawnOptions;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

trait Edible {}

#[derive(Actor, Default)]
#[actor(implements(Edible))]
struct Apple;

impl Edible for Apple {}

#[derive(Actor, Default)]
#[actor(implements(Edible))]
struct Player {
    #[replicate(location, rewind)]
    at: [f32; 2],
    wanted: Option<Id<Apple>>,
}

impl Edible for Player {}

#[methods]
impl Player {
    #[rpc(server, reliable)]
    fn eat(&mut self, cx: &mut Authority<Self>, apple: Id<Apple>) -> bool {
        self.wanted = Some(apple);
        cx.destroy(apple).is_ok()
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Apple>().with::<Player>()
}

/// The id that a server gives to its `number`th actor, as that of an apple.
fn forge(number: usize) -> Id<Apple> {
    let mut mint = Server::new(&schema(), ServerConfig::default());
    (0..number).map(|_| mint.spawn(Apple)).last().unwrap()
}

fn eat(sim: &mut Sim, ann: ClientId, me: Id<Player>, apple: Id<Apple>) -> bool {
    let mut reply = sim.client_mut(ann).with(me, |me, cx| me.eat(cx, apple)).unwrap();
    sim.settle().unwrap();
    reply.poll().unwrap().unwrap()
}

fn orchard() -> (Sim, ClientId, Id<Player>) {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let me = spawn_for(&mut sim, ann, Player::default());
    sim.settle().unwrap();
    (sim, ann, me)
}

#[test]
fn a_client_cannot_destroy_a_player_in_place_of_an_apple() {
    let (mut sim, ann, me) = orchard();
    let (rival, apple) = (sim.server_mut().spawn(Player::default()), sim.server_mut().spawn(Apple));
    assert_eq!([forge(2).any(), forge(3).any()], [rival.any(), apple.any()]);
    assert_eq!([2, 3].map(|number| eat(&mut sim, ann, me, forge(number))), [false, true]);
    assert_eq!([sim.server().contains(rival), sim.server().contains(apple)], [true, false]);
}

#[test]
fn a_forged_id_names_nothing_in_any_call_even_if_its_actor_is_spawned_later() {
    let (mut sim, ann, me) = orchard();
    assert!(!eat(&mut sim, ann, me, forge(2)));
    let server = sim.server_mut();
    let (rival, id) = (server.spawn(Player::default()), server.get(me).unwrap().wanted.unwrap());
    assert_eq!(id.any(), rival.any());
    server.set_owner(rival, ann).unwrap();
    server.attach(rival, me).unwrap();
    server.set_instigator(rival, me).unwrap();

    let outcomes = [
        server.destroy(id),
        server.destroy(id.any()),
        server.tear_off(id),
        server.flush(id),
        server.teleport(id),
        server.detach(id),
        server.attach(id, me),
        server.set_owner(id, ann),
        server.set_owner(me, id),
        server.clear_owner(id),
        server.set_instigator(id, me),
        server.set_viewer(ann, id),
        server.set_facing(id, [1.0f32, 0.0]),
        server.add_to_group(id, 1u8),
        server.remove_from_group(id, 1u8),
        server.override_relevancy(ann, id, Some(false)),
        server.configure(id, |settings| settings.hidden = true),
        server.with(id, |_, _| ()),
        server.with_as::<dyn Edible, _>(id, |_, _| ()),
        server.explain(id, "at", ann).map(drop),
        server.spawn_with(Apple, SpawnOptions::new().base(id)).map(drop),
        server.spawn_with(Apple, SpawnOptions::new().owner(id)).map(drop),
    ];
    assert_eq!(outcomes.iter().position(Result::is_ok), None);
    let answers = [
        server.contains(id),
        server.role_of(id) != Role::None,
        server.get_as::<dyn Edible>(id).is_some(),
        server.downcast::<Player>(id.any()).is_some(),
        server.owner_of(id).is_some(),
        server.direct_owner_of(id).is_some(),
        server.base_of(id).is_some(),
        server.instigator_of(id).is_some(),
        server.location_of::<[f32; 2]>(id).is_some(),
        server.settings_of(id).is_some(),
    ];
    assert_eq!(answers.iter().position(|is_found| *is_found), None);
    server.set_instigator(me, id).unwrap();
    assert_eq!(server.instigator_of(me), None);

    sim.settle().unwrap();
    let client = sim.client(ann);
    assert!(client.contains(rival) && !client.contains(id));
    assert_eq!((client.view_location::<[f32; 2]>(id), client.age_of(id)), (None, None));
}
