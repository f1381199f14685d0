//! Memory returns after a load, and does not grow under a steady one. This binary has its own allocator.

use std::sync::{Mutex, PoisonError};

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

const MEGABYTE: usize = 1_000_000;

/// The heap is the whole process's, so tests take turns. It counts the server and its clients.
fn alone<A: Actor>(clients: usize, test: impl FnOnce(&mut Sim, &[ClientId])) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let config = ServerConfig::default().bandwidth(10_000_000);
    let mut sim = Sim::new(Server::new(&Schema::new("test").with::<A>(), config), 0);
    let clients: Vec<_> = (0..clients).map(|_| sim.connect(Link::new()).unwrap()).collect();
    sim.run(60);
    test(&mut sim, &clients);
}

#[track_caller]
fn assert_grown_by_under(before: usize, limit: usize) {
    let grown = HEAP.current_usage().saturating_sub(before);
    assert!(grown < limit, "the heap has grown by {grown} bytes");
}

#[derive(Actor, Default)]
struct Book {
    #[replicate]
    text: String,
}

#[methods]
impl Book {
    #[rpc(multicast, reliable)]
    fn recite(&mut self, _cx: &mut Cx<Self>, _text: String) {}

    #[rpc(server, reliable)]
    fn submit(&mut self, _cx: &mut Authority<Self>, _text: String) {}
}

#[test]
fn a_large_value_is_held_once_by_the_server_and_its_memory_returns() {
    alone::<Book>(20, |sim, clients| {
        let before = HEAP.current_usage();
        let id = sim.server_mut().spawn(Book { text: "a".repeat(MEGABYTE) });
        sim.settle().unwrap();
        for at in 0..40 {
            sim.server_mut().get_mut(id).unwrap().text.replace_range(at..=at, "b");
            sim.run(1);
        }
        // Each machine has the actor's string, and its quantised copy.
        assert_grown_by_under(before, (2 * (clients.len() + 1) + 4) * MEGABYTE);
        sim.server_mut().destroy(id).unwrap();
        sim.run(90);
        assert_grown_by_under(before, MEGABYTE);
    });
}

#[test]
fn the_memory_of_large_calls_returns() {
    alone::<Book>(20, |sim, clients| {
        let id = sim.server_mut().spawn(Book::default());
        sim.server_mut().set_owner(id, clients[0]).unwrap();
        sim.settle().unwrap();
        let (before, text) = (HEAP.current_usage(), || "a".repeat(MEGABYTE));
        sim.server_mut().with(id, |book, cx| book.recite(cx, text())).unwrap();
        sim.client_mut(clients[0]).with(id, |book, cx| book.submit(cx, text())).unwrap();
        sim.settle().unwrap();
        sim.run(90);
        assert_grown_by_under(before, MEGABYTE);
    });
}

macro_rules! panel {
    ($($field:ident $condition:tt)*) => {
        /// Each lamp is sent while its bit of `shown` is set.
        #[derive(Actor, Default)]
        struct Panel {
            $(#[replicate(if = $condition, reset)] $field: u8,)*
            shown: u32,
        }

        impl Panel {
            fn lit() -> Self {
                Self { $($field: 1,)* shown: 0 }
            }

            fn shows(&self, bit: u32) -> bool {
                self.shown >> bit & 1 == 1
            }

            fn lamps(&self) -> u32 {
                [$(self.$field),*].into_iter().rfold(0, |all, lamp| all << 1 | u32::from(lamp))
            }
        }
    };
}

panel! {
    a "self.shows(0)" b "self.shows(1)" c "self.shows(2)" d "self.shows(3)" e "self.shows(4)"
    f "self.shows(5)" g "self.shows(6)" h "self.shows(7)" i "self.shows(8)" j "self.shows(9)"
    k "self.shows(10)" l "self.shows(11)" m "self.shows(12)" n "self.shows(13)" o "self.shows(14)"
    p "self.shows(15)" q "self.shows(16)" r "self.shows(17)" s "self.shows(18)" t "self.shows(19)"
}

/// 300,000 outcomes pass, of which nearly all are new.
#[test]
fn twenty_conditions_that_flip_take_no_more_memory_with_time() {
    alone::<Panel>(2, |sim, clients| {
        let ids = [(); 100].map(|()| sim.server_mut().spawn(Panel::lit()));
        let mut random = Pcg32::new(0, 0);
        let mut flip = |ticks| {
            for _ in 0..ticks {
                for id in ids {
                    sim.server_mut().get_mut(id).unwrap().shown = random.next_u32() >> 12;
                }
                sim.run(1);
            }
        };
        flip(300);
        let before = HEAP.current_usage();
        flip(2700);
        assert_grown_by_under(before, MEGABYTE / 10);
        sim.settle().unwrap();
        for id in ids {
            let lamps = sim.client(clients[1]).get(id).unwrap().lamps();
            assert_eq!(lamps, sim.server().get(id).unwrap().shown);
        }
    });
}

/// Each key is used a few times and never again, as by a player who walks on and on.
#[test]
fn endless_streaming_takes_no_more_memory_with_time() {
    alone::<Book>(2, |sim, clients| {
        let (book, mut ids) = (|| Book { text: "a".repeat(100) }, Vec::new());
        let mut walk = |rounds: std::ops::Range<u32>| {
            for round in rounds {
                // The sides unload in either order, and in the same tick or not.
                for id in ids.iter().filter(|_| round % 2 == 0) {
                    sim.server_mut().unload(*id).unwrap();
                }
                sim.run(round % 3 / 2);
                for id in ids.drain(..) {
                    clients.iter().for_each(|it| sim.client_mut(*it).unload(id).unwrap());
                    _ = sim.server_mut().unload(id);
                }
                for key in (0..50).map(|index| round / 2 * 50 + index) {
                    let id = sim.server_mut().place(key, book()).unwrap();
                    sim.server_mut().get_mut(id).unwrap().text.push('b');
                    clients
                        .iter()
                        .for_each(|it| _ = sim.client_mut(*it).place(key, book()).unwrap());
                    ids.push(id);
                }
                sim.run(3);
            }
            sim.settle().unwrap();
        };
        // By then a client has stopped listing the keys that it has unloaded.
        walk(0..700);
        let before = HEAP.current_usage();
        walk(700..2100);
        assert_grown_by_under(before, MEGABYTE / 20);
    });
}
