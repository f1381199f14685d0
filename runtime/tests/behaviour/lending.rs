//! Actors that the server lends to a client.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Error, SpawnOptions};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(lendable)]
struct Vase {
    #[replicate(validate = is_indoors)]
    height: u32,
    /// Who wrote the height.
    #[replicate]
    writer: u8,
    #[replicate(from = server)]
    price: u32,
    #[replicate]
    age: u32,
    ages: bool,
}

#[methods]
impl Vase {
    fn is_indoors(&self, _: &mut Authority<Self>, height: &u32) -> bool {
        *height < 1000
    }

    #[on(tick)]
    fn grow_old(&mut self, _: &mut Cx<Self>) {
        self.age += u32::from(self.ages);
    }
}

#[derive(Actor, Default)]
#[actor(lendable, predicted)]
struct Ball {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    at: [f32; 2],
}

#[methods]
impl Ball {
    #[on(tick)]
    fn fall(&mut self, cx: &mut Cx<Self>) {
        if cx.holder_of(cx.id()).is_none() {
            self.at[1] = (self.at[1] - 3.0 * cx.dt()).max(0.0);
        }
    }
}

#[derive(Actor, Default)]
struct Hand;

#[methods]
impl Hand {
    #[rpc(server, reliable)]
    fn grab(&mut self, cx: &mut Authority<Self>, vase: Id<Vase>) -> bool {
        cx.owner().is_some_and(|client| cx.lend(vase, client).is_ok())
    }
}

fn schema() -> Schema {
    Schema::new("shop").with::<Vase>().with::<Hand>().with::<Ball>()
}

fn shop() -> (Sim, [ClientId; 2], Id<Vase>) {
    let (mut sim, clients) =
        game_with(&schema(), ServerConfig::default(), Link::new().rtt(ms(100)), 0);
    let vase = sim.server_mut().spawn(Vase::default());
    sim.server_mut().lend(vase, clients[0]).unwrap();
    sim.settle().unwrap();
    (sim, clients, vase)
}

#[test]
fn of_two_clients_that_grab_at_once_one_wins_and_only_its_writes_count() {
    on_terrible_links(&schema(), |sim, clients: [ClientId; 2]| {
        let (vase, hands) = (
            sim.server_mut().spawn(Vase::default()),
            clients.map(|client| spawn_for(sim, client, Hand)),
        );
        sim.settle().unwrap();
        let mut replies = [0, 1].map(|n| {
            sim.client_mut(clients[n]).with(hands[n], |hand, cx| hand.grab(cx, vase)).unwrap()
        });
        sim.settle().unwrap();
        let has_won = replies.each_mut().map(|reply| reply.poll().unwrap().unwrap());
        assert!(has_won[0] != has_won[1]);
        assert_eq!(clients.map(|client| sim.client(client).holder_of(vase).is_some()), has_won);
        for (writer, client) in (1..).zip(clients) {
            sim.client_mut(client).get_mut(vase).unwrap().writer = writer;
        }
        sim.settle().unwrap();
        assert_eq!(sim.server().get(vase).unwrap().writer, 1 + u8::from(has_won[1]));
    });
}

#[test]
fn no_write_counts_after_its_loan_has_ended() {
    on_terrible_links(&schema(), |sim, clients: [ClientId; 2]| {
        let vase = sim.server_mut().spawn(Vase::default());
        for turn in 0..12 {
            sim.server_mut().take_back(vase).unwrap();
            sim.server_mut().lend(vase, clients[turn % 2]).unwrap();
            edit(sim, vase).writer = 0;
            for _ in 0..1 + turn * 3 {
                for (writer, client) in (1..).zip(clients) {
                    let client = sim.client_mut(client);
                    if client.holder_of(vase).is_some() {
                        client.get_mut(vase).unwrap().writer = writer;
                    }
                }
                sim.run(1);
                assert!([0, 1 + turn as u8 % 2].contains(&sim.server().get(vase).unwrap().writer));
            }
        }
        sim.settle().unwrap();
    });
}

#[test]
fn the_server_validates_and_keeps_its_own_fields() {
    let (mut sim, [ann, bob], vase) = shop();
    for (height, expected) in [(7, 7), (5000, 7)] {
        let held = sim.client_mut(ann).get_mut(vase).unwrap();
        (held.height, held.price) = (height, 1);
        sim.settle().unwrap();
        assert_eq!([ann, bob].map(|client| copy(&sim, client, vase).height), [expected; 2]);
    }
    assert_eq!(
        (sim.server().get(vase).unwrap().price, sim.server().stats(ann).unwrap().rejected),
        (0, 1)
    );
}

#[test]
fn the_holder_ticks_it_in_the_servers_place() {
    let (mut sim, [ann, _], vase) = shop();
    edit(&mut sim, vase).ages = true;
    sim.run(30);
    assert_eq!(sim.server().get(vase).unwrap().age, 0);
    sim.client_mut(ann).get_mut(vase).unwrap().ages = true;
    sim.run(30);
    sim.client_mut(ann).get_mut(vase).unwrap().ages = false;
    sim.settle().unwrap();
    sim.server_mut().take_back(vase).unwrap();
    sim.run(5);
    assert_eq!(sim.server().get(vase).unwrap().age, 35);
}

#[test]
fn it_returns_with_what_it_owns_when_its_holder_leaves() {
    let (mut sim, [ann, bob], vase) = shop();
    let handle = sim.server_mut().spawn_with(Hand, SpawnOptions::new().owner(vase)).unwrap();
    sim.client_mut(ann).get_mut(vase).unwrap().height = 4;
    sim.settle().unwrap();
    sim.client_mut(ann).disconnect();
    sim.settle().unwrap();
    assert_eq!((sim.server().holder_of(vase), copy(&sim, bob, vase).height), (None, 4));
    assert!(sim.server().contains(handle) && sim.server_mut().lend(vase, bob).is_ok());
}

#[test]
fn a_predicted_ball_is_written_while_it_is_held_and_predicted_again_after() {
    let (mut sim, [ann, bob], _) = shop();
    let ball = sim.server_mut().spawn(Ball::default());
    sim.settle().unwrap();
    sim.server_mut().lend(ball, ann).unwrap();
    sim.settle().unwrap();
    for client in [ann, bob] {
        assert!(sim.client(client).is_lent(ball) && !sim.client(client).is_predicted(ball));
    }
    sim.client_mut(ann).get_mut(ball).unwrap().at[1] = 6.0;
    sim.run(60);
    assert_eq!(copy(&sim, bob, ball).at[1], 6.0);
    sim.server_mut().take_back(ball).unwrap();
    sim.run(20);
    for client in [ann, bob] {
        assert!(copy(&sim, client, ball).at[1] < sim.server().get(ball).unwrap().at[1]);
    }
    sim.settle().unwrap();
}

#[test]
fn mistakes_get_errors_that_say_what_to_do() {
    let (mut sim, [ann, bob], vase) = shop();
    let server = sim.server_mut();
    let hand = server.spawn(Hand);
    assert!(matches!(server.lend(vase, bob), Err(Error::Lent { holder, .. }) if holder == ann));
    assert_eq!(server.lend(hand, bob), Err(Error::NotLendable("Hand")));
    assert_eq!(server.set_owner(vase, hand), Err(Error::Lendable("Vase")));
    assert_eq!(
        server.spawn_with(Vase::default(), SpawnOptions::new().owner(bob)),
        Err(Error::Lendable("Vase"))
    );
}

#[derive(Actor, Default)]
#[actor(predicted)]
struct Stone {
    #[replicate(predict)]
    x: u32,
    #[replicate(predict)]
    is_rolling: bool,
}

#[methods]
impl Stone {
    #[on(tick)]
    fn roll(&mut self, cx: &mut Cx<Self>) {
        self.x += u32::from(self.is_rolling);
        let hit = cx.iter::<Vase>().next().filter(|_| self.is_rolling && self.x == 33);
        if let Some(vase) = hit.map(|(id, _)| id).and_then(|id| cx.get_mut(id)) {
            vase.height += 1;
        }
    }
}

#[test]
fn what_a_holder_only_predicts_is_never_its_write() {
    for (ticks, hits) in [(30, 0), (60, 1)] {
        let link = Link::new().rtt(ms(200));
        let (mut sim, [ann]) =
            game_with(&schema().with::<Stone>(), ServerConfig::default(), link, 0);
        let vase = sim.server_mut().spawn(Vase::default());
        let stone = sim.server_mut().spawn(Stone::default());
        sim.server_mut().lend(vase, ann).unwrap();
        sim.run(120);
        edit(&mut sim, stone).is_rolling = true;
        sim.run(ticks);
        edit(&mut sim, stone).is_rolling = false;
        sim.settle().unwrap();
        assert_eq!(sim.server().get(vase).unwrap().height, hits);
    }
}

#[test]
fn a_holder_ticks_its_actor_whatever_the_remote_role() {
    for role in [Role::AutonomousProxy, Role::SimulatedProxy, Role::DumbProxy] {
        let (mut sim, [ann, _], vase) = shop();
        sim.server_mut().configure(vase, |settings| settings.remote_role = role).unwrap();
        sim.settle().unwrap();
        sim.client_mut(ann).get_mut(vase).unwrap().ages = true;
        sim.run(60);
        assert!((51..=60).contains(&sim.server().get(vase).unwrap().age), "{role:?}");
    }
}
