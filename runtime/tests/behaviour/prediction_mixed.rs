//! Moves together with calls, other actors, conditions, levels and dormancy.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Cart {
    #[replicate(predict)]
    distance: u32,
    #[replicate(predict, if = self.shows_fuel)]
    fuel: u32,
    #[replicate]
    shows_fuel: bool,
    /// Only the server knows.
    is_stuck: bool,
    dropped: Option<Id<Cart>>,
}

#[methods]
impl Cart {
    #[rpc(server, predicted)]
    fn roll(&mut self, _cx: &mut Cx<Self>) {
        self.distance += u32::from(!self.is_stuck);
        self.fuel += u32::from(!self.is_stuck);
    }

    #[rpc(server, predicted)]
    fn tow(&mut self, cx: &mut Cx<Self>, other: Id<Cart>) {
        cx.with(other, Self::roll).unwrap();
    }

    #[rpc(server, predicted)]
    fn unload(&mut self, cx: &mut Cx<Self>) {
        self.rattle(cx);
        cx.authority().map(|mut cx| Cx::spawn(&mut cx, Self::default()));
        self.dropped = Some(cx.spawn(Self { distance: 7, ..Self::default() }));
    }

    #[rpc(multicast, reliable, skip_owner)]
    fn rattle(&mut self, cx: &mut Cx<Self>) {
        cx.spawn(Self::default());
    }

    #[rpc(server, reliable)]
    fn report(&mut self, cx: &mut Authority<Self>, distance: u32) {
        note(cx, i64::from(self.distance) - i64::from(distance));
    }
}

fn track(config: ServerConfig, link: Link) -> (Sim, ClientId, Id<Cart>) {
    let (mut sim, [ann]) = game_with(&Schema::new("test").with::<Cart>(), config, link, 1);
    let cart = spawn_for(&mut sim, ann, Cart::default());
    sim.settle().unwrap();
    (sim, ann, cart)
}

fn far() -> (Sim, ClientId, Id<Cart>) {
    track(ServerConfig::default(), Link::new().rtt(ms(300)))
}

#[test]
fn no_call_passes_an_earlier_move_when_frames_outnumber_ticks() {
    let (mut sim, ann, cart) = track(ServerConfig::default(), Link::new().rtt(ms(100)).loss(0.1));
    sim.client_mut(ann).before_tick(move |client| client.with(cart, Cart::roll).unwrap());
    for _ in 0..200 {
        (0..31).for_each(|_| sim.run_frame(ms(7)));
        sim.client_mut(ann).with(cart, |cart, cx| cart.report(cx, cart.distance)).unwrap();
    }
    let leads = server_log(&mut sim);
    assert!(leads.len() > 190 && leads.iter().all(|lead| !lead.starts_with('-')), "{leads:?}");
}

#[test]
fn a_call_runs_before_a_later_move_in_the_same_packet() {
    let (mut sim, ann, cart) = far();
    sim.client_mut(ann).with(cart, |cart, cx| (cart.report(cx, 0), cart.roll(cx))).unwrap();
    sim.settle().unwrap();
    assert_eq!(server_log(&mut sim), ["0"]);
}

#[test]
fn a_move_inside_another_actors_move_is_an_error() {
    let (mut sim, ann, cart) = far();
    let other = spawn_for(&mut sim, ann, Cart::default());
    sim.settle().unwrap();
    sim.client_mut(ann).with(cart, |cart, cx| cart.tow(cx, other)).unwrap();
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, other).distance, edit(&mut sim, other).distance), (0, 0));
    assert!(
        sim.client_mut(ann)
            .drain_errors()
            .next()
            .unwrap()
            .to_string()
            .contains("another actor's move")
    );
}

#[test]
fn spawns_that_only_some_runs_of_a_move_make_do_not_shift_its_ids() {
    let (mut sim, ann, cart) = far();
    sim.client_mut(ann).with(cart, Cart::unload).unwrap();
    sim.settle().unwrap();
    let dropped = copy(&sim, ann, cart).dropped.unwrap();
    assert_eq!((copy(&sim, ann, dropped).distance, sim.client(ann).iter::<Cart>().count()), (7, 4));
}

#[test]
fn a_level_actor_is_restored_when_its_owner_loses_it() {
    for is_relevant in [true, false] {
        let (mut sim, ann, _) = far();
        let cart = sim.server_mut().place(1, Cart::default()).unwrap();
        sim.client_mut(ann).place(1, Cart::default()).unwrap();
        sim.server_mut().set_owner(cart, ann).unwrap();
        sim.settle().unwrap();
        sim.server_mut().clear_owner(cart).unwrap();
        sim.server_mut().override_relevancy(ann, cart, Some(is_relevant)).unwrap();
        sim.client_mut(ann).with(cart, Cart::roll).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, cart).distance, 0);
    }
}

#[test]
fn a_move_that_falls_in_a_loss_of_ownership_between_two_sends_is_taken_back() {
    for phase in 0..6 {
        let (mut sim, ann, cart) =
            track(ServerConfig::default().tick_rate(60).send_rate(10), Link::new());
        sim.run(phase);
        sim.client_mut(ann).with(cart, Cart::roll).unwrap();
        sim.server_mut().clear_owner(cart).unwrap();
        sim.run(3);
        sim.server_mut().set_owner(cart, ann).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, cart).distance, 0);
    }
}

#[test]
fn a_dormant_actor_is_corrected_and_a_hidden_field_when_it_is_shown() {
    let (mut sim, ann, cart) = far();
    edit(&mut sim, cart).is_stuck = true;
    sim.server_mut().configure(cart, |settings| settings.dormant = true).unwrap();
    sim.settle().unwrap();
    sim.client_mut(ann).with(cart, Cart::roll).unwrap();
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, cart).distance, copy(&sim, ann, cart).fuel), (0, 1));
    edit(&mut sim, cart).shows_fuel = true;
    sim.server_mut().flush(cart).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, cart).fuel, 0);
}
