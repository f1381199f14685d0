//! What a turn-based game leans on: deadlines, answers over an outage, and an ending that arrives.

use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim, SimError};
use netrole::{GameMode, Options, ReplyError};

use crate::common::*;

#[derive(Actor, Default)]
struct Seat {
    #[replicate]
    cards: u8,
    #[replicate]
    is_away: bool,
    rang_at: Option<Duration>,
}

#[methods]
impl Seat {
    #[rpc(server, reliable, timeout = 2)]
    fn draw(&mut self, _cx: &mut Authority<Self>) -> u8 {
        self.cards += 1;
        self.cards
    }

    #[rpc(client, reliable, timeout = 2)]
    fn ask(&mut self, _cx: &mut Cx<Self>) -> bool {
        true
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Seat>()
}

#[test]
fn a_timer_is_never_early_by_the_servers_clock_nor_a_tick_late() {
    for start in 0..100 {
        let mut server = Server::new(&schema(), ServerConfig::default());
        let (seat, delay) = (server.spawn(Seat::default()), ms(200 + start % 7));
        server.update(ms(start));
        let due = server.server_time() + delay;
        server
            .with(seat, |_, cx| cx.after(delay, |seat, cx| seat.rang_at = Some(cx.server_time())))
            .unwrap();
        (0..30).for_each(|_| server.update(ms(10)));
        let rang_at = server.get(seat).unwrap().rang_at.unwrap();
        assert!((due..due + ms(34)).contains(&rang_at), "{due:?} {rang_at:?}");
    }
}

#[test]
fn a_cancelled_timer_does_not_run() {
    let (mut sim, []) = game::<Seat, 0>();
    let seat = sim.server_mut().spawn(Seat::default());
    let start = |cards| {
        sim.server_mut()
            .with(seat, |_, cx| cx.after(ms(100), move |seat, _| seat.cards += cards))
            .unwrap()
    };
    let [first, second] = [1, 2].map(start);
    assert!(sim.server_mut().cancel(first));
    sim.run(10);
    assert_eq!(
        (sim.server_mut().cancel(second), sim.server().get(seat).unwrap().cards),
        (false, 2)
    );
}

struct Table;

fn set_away(server: &mut Server, client: ClientId, is_away: bool) {
    let seat = server.owned_by::<Seat>(client).next().unwrap();
    server.get_mut(seat).unwrap().is_away = is_away;
}

impl GameMode for Table {
    fn login(&mut self, server: &mut Server, _: ClientId, _: &Options) -> Option<AnyId> {
        Some(server.spawn(Seat::default()).any())
    }

    fn interrupted(&mut self, server: &mut Server, client: ClientId) {
        set_away(server, client, true);
    }

    fn resumed(&mut self, server: &mut Server, client: ClientId) {
        set_away(server, client, false);
    }
}

#[test]
fn an_outage_is_told_to_the_game_mode_and_times_no_reply_out() {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), 1);
    sim.server_mut().set_game_mode(Table, &Options::new());
    let bob = sim.connect(Link::new()).unwrap();
    let ann = sim.dial_resumable(Link::new(), ClientConfig::default());
    sim.run_until(|sim| sim.client(ann).iter::<Seat>().count() == 2).unwrap();
    let [seat] = sim.client(ann).owned::<Seat>().collect::<Vec<_>>()[..] else { panic!() };

    sim.set_link(ann, cut());
    let mut drawn = sim.client_mut(ann).with(seat, |seat, cx| seat.draw(cx)).unwrap();
    sim.break_connection(ann);
    sim.run(5);
    let mut asked = sim.server_mut().with(seat, |seat, cx| seat.ask(cx)).unwrap();
    sim.run(150);
    assert!(copy(&sim, bob, seat).is_away);
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
    assert_eq!(
        (drawn.poll(), asked.poll(), copy(&sim, bob, seat).is_away),
        (Some(Ok(1)), Some(Ok(true)), false)
    );

    sim.set_paused(ann, true);
    let mut asked = sim.server_mut().with(seat, |seat, cx| seat.ask(cx)).unwrap();
    sim.run(70);
    assert_eq!(asked.poll(), Some(Err(ReplyError::TimedOut)));
}

#[test]
fn a_client_that_is_flushed_has_the_ending() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let seat = sim.server_mut().spawn(Seat::default());
        sim.settle().unwrap();
        edit(sim, seat).cards = 9;
        sim.run_until(|sim| sim.server().is_flushed(ann)).unwrap();
        sim.server_mut().shut_down("over");
        assert_eq!(copy(sim, ann, seat).cards, 9);
    });
}

#[test]
fn waiting_for_what_never_happens_is_an_error() {
    assert!(matches!(game::<Seat, 0>().0.run_until(|_| false), Err(SimError::Never { .. })));
}
