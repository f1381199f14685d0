//! What a method can do with its context.

use netrole::Error;
use netrole::prelude::*;

use crate::common::*;

trait Hurts {
    fn hurt(&mut self, cx: &mut Cx, amount: u8);
    fn health(&self) -> u8;
}

#[derive(Actor, Default)]
#[actor(implements(Hurts))]
struct Fighter {
    #[replicate]
    health: u8,
    #[replicate]
    score: u8,
}

#[methods]
impl Fighter {
    fn shoot(&mut self, cx: &mut Authority<Self>, victim: Id<Self>) -> Result<(), Error> {
        let shooter = cx.id();
        cx.with(victim, |victim, cx| {
            victim.health = 0;
            assert_eq!(cx.with(shooter, |_, _| ()), Err(Error::Running(shooter.any())));
            assert!(cx.get(shooter).is_none() && cx.iter::<Self>().count() == 0);
            cx.defer(shooter, |shooter, _| shooter.score += 1);
            cx.destroy(cx.id()).unwrap();
        })?;
        assert!(self.score == 0 && cx.contains(victim), "both wait for the outermost call");
        Ok(())
    }

    #[rpc(multicast, reliable)]
    fn scream(&mut self, cx: &mut Cx<Self>) {
        cx.emit(("scream", self.health));
    }
}

impl Hurts for Fighter {
    fn hurt(&mut self, cx: &mut Cx, amount: u8) {
        self.health -= amount;
        self.scream(&mut cx.typed().unwrap());
    }

    fn health(&self) -> u8 {
        self.health
    }
}

#[derive(Actor, Default)]
#[actor(implements(Hurts))]
struct Barrel;

impl Hurts for Barrel {
    fn hurt(&mut self, cx: &mut Cx, _: u8) {
        cx.destroy(cx.any_id()).unwrap();
    }

    fn health(&self) -> u8 {
        1
    }
}

#[derive(Actor, Default)]
struct Rock {
    #[replicate]
    nearest: Option<AnyId>,
}

#[test]
fn deferred_calls_and_destruction_happen_when_the_outermost_call_returns() {
    let (mut sim, []) = game::<Fighter, 0>();
    let [shooter, victim] = [(); 2].map(|()| sim.server_mut().spawn(Fighter::default()));
    sim.server_mut().with(shooter, |shooter, cx| shooter.shoot(cx, victim)).unwrap().unwrap();
    assert_eq!(sim.server().get(shooter).unwrap().score, 1);
    assert!(!sim.server().contains(victim));
}

#[test]
fn timers_fire_on_time_unless_their_actor_has_gone() {
    let (mut sim, []) = game::<Fighter, 0>();
    let [kept, doomed] = [(); 2].map(|()| sim.server_mut().spawn(Fighter::default()));
    for fighter in [kept, doomed] {
        let ring = |fighter: &mut Fighter, cx: &mut Authority<Fighter>| {
            fighter.score = 1;
            note(cx, "ring");
        };
        sim.server_mut().with(fighter, |_, cx| cx.after(ms(500), ring)).unwrap();
    }
    sim.server_mut().destroy(doomed).unwrap();
    assert_eq!(ticks_until(&mut sim, |sim| sim.server().get(kept).unwrap().score == 1), 15);
    assert_eq!(server_log(&mut sim), ["ring"]);
}

#[test]
fn actors_are_reached_by_trait_and_by_an_untyped_id() {
    let schema = Schema::new("test").with::<Fighter>().with::<Barrel>().with::<Rock>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), terrible(), 0);
    let fighter = sim.server_mut().spawn(Fighter { health: 50, score: 0 });
    let (barrel, rock) = (
        sim.server_mut().spawn(Barrel),
        sim.server_mut().spawn(Rock { nearest: Some(fighter.any()) }),
    );
    let targets: Vec<_> = sim.server().iter_as::<dyn Hurts>().map(|(id, _)| id).collect();
    assert_eq!(targets, [barrel.any(), fighter.any()]);
    for target in targets {
        sim.server_mut().with_as::<dyn Hurts, _>(target, |target, cx| target.hurt(cx, 20)).unwrap();
    }
    let error = sim.server_mut().with_as::<dyn Hurts, _>(rock, |_, _| ()).unwrap_err();
    assert_eq!(error.to_string(), "actor #3 is a `Rock`, which is not a `dyn Hurts`");
    sim.settle().unwrap();

    let (client, nearest) = (sim.client(ann), copy(&sim, ann, rock).nearest.unwrap());
    assert_eq!((client.downcast(nearest), client.downcast::<Rock>(nearest)), (Some(fighter), None));
    assert_eq!(client.get_as::<dyn Hurts>(nearest).map(Hurts::health), Some(30));
    assert!(!client.contains(barrel));
    assert_eq!(
        sim.client_mut(ann).drain_events::<(&str, u8)>().collect::<Vec<_>>(),
        [("scream", 30)]
    );
    assert_eq!(sim.client_mut(ann).drain_events::<(&str, u8)>().count(), 0);
}

#[derive(Actor, Default)]
struct Stepper;

#[methods]
impl Stepper {
    #[simulated]
    #[on(tick)]
    fn step(&mut self, cx: &mut Cx<Self>) {
        let (dt, is_server) = (cx.dt(), cx.authority().is_some());
        cx.resource_mut::<Vec<String>>()
            .into_iter()
            .for_each(|steps| steps.push(format!("{dt} {is_server}")));
    }
}

#[test]
fn hooks_surround_each_tick_and_share_resources_with_methods() {
    let schema = Schema::new("test").with::<Stepper>();
    let (mut sim, [ann]) =
        game_with(&schema, ServerConfig::default().tick_rate(50), netrole::sim::Link::new(), 0);
    sim.server_mut().spawn(Stepper);
    sim.settle().unwrap();
    macro_rules! watch {
        ($host:expr) => {
            $host.insert_resource(Vec::<String>::new());
            $host.after_tick(|host| {
                host.resource_mut::<Vec<String>>().unwrap().push("after".to_owned())
            });
            $host.before_tick(|host| {
                host.resource_mut::<Vec<String>>().unwrap().push("before".to_owned())
            });
        };
    }
    watch!(sim.server_mut());
    watch!(sim.client_mut(ann));
    sim.run(1);
    assert_eq!(sim.server().resource::<Vec<String>>().unwrap(), &["before", "0.02 true", "after"]);
    assert_eq!(
        sim.client(ann).resource::<Vec<String>>().unwrap(),
        &["before", "0.02 false", "after"]
    );
}

#[test]
fn ticks_keep_their_cadence_whatever_the_frames() {
    let mut server = Server::new(&Schema::new("test"), ServerConfig::default());
    (0..1000).for_each(|_| server.update(ms(7)));
    assert_eq!(server.tick(), 210);
    (0..100_000).for_each(|_| server.update(ms(1000) / 30));
    assert_eq!(server.tick(), 100_210);
    server.update(std::time::Duration::MAX);
    assert_eq!(server.tick(), 100_240, "a stall is not caught up on for more than a second");
}

#[test]
fn updating_from_inside_an_update_is_an_error() {
    let mut server = Server::new(&Schema::new("test"), ServerConfig::default());
    server.before_tick(|server| server.update(ms(100)));
    server.update(ms(40));
    assert_eq!((server.tick(), server.drain_errors().collect()), (1, vec![Error::NestedUpdate]));
}

#[test]
fn servers_and_clients_can_be_an_engines_resources() {
    let hub = netrole::memory::Hub::new();
    let (schema, lock) = (Schema::new("test"), std::sync::RwLock::new);
    let both = lock((
        Server::new(&schema, ServerConfig::default()),
        Client::new(&schema, ClientConfig::default(), hub.dial()),
    ));
    std::thread::scope(|scope| drop(scope.spawn(|| both.write().unwrap().0.update(ms(100)))));
    assert_eq!(both.read().unwrap().0.tick(), 3);
}
