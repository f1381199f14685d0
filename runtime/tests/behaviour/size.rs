//! Values, calls and worlds that are larger than a packet.

use netrole::Bytes;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Truck {
    #[replicate]
    mile: u32,
    #[replicate(max_len = 200_000)]
    cargo: Bytes,
    #[replicate]
    trailer: Bytes,
    honks: Vec<Bytes>,
}

#[methods]
impl Truck {
    #[rpc(multicast, unreliable)]
    fn honk(&mut self, _cx: &mut Cx<Self>, sound: Bytes) {
        self.honks.push(sound);
    }

    #[rpc(multicast, reliable)]
    fn inspect(&mut self, cx: &mut Cx<Self>, papers: Bytes) {
        note(cx, format!("{} {} {}", self.cargo.len(), self.trailer.len(), papers.len()));
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Truck>()
}

fn noise(length: usize) -> Bytes {
    Rng::new(length as u64).bytes(length).into()
}

#[test]
fn a_large_field_arrives_whole_while_movement_keeps_flowing() {
    for seed in seeds(5) {
        let (mut sim, [ann]) = game_with(
            &schema(),
            ServerConfig::default().bandwidth(30_000),
            Link::new().rtt(ms(100)).loss(0.05),
            seed,
        );
        let truck = sim.server_mut().spawn(Truck::default());
        sim.settle().unwrap();
        edit(&mut sim, truck).cargo = noise(100_000);
        for mile in 1..200 {
            edit(&mut sim, truck).mile = mile;
            sim.run(1);
            let copy = copy(&sim, ann, truck);
            assert!(mile - copy.mile <= 6, "{} at {mile}", copy.mile);
            assert!(copy.cargo.is_empty() || copy.cargo == noise(100_000));
        }
        assert_eq!(copy(&sim, ann, truck).cargo.len(), 100_000);
    }
}

#[test]
fn a_reliable_call_sees_large_fields_as_they_were_at_the_call() {
    on_terrible_links(&schema(), |sim, [ann]| {
        for (cargo, trailer) in [(800, 900), (20_000, 3), (20_001, 5000)] {
            let truck = sim.server_mut().spawn(Truck {
                cargo: noise(cargo),
                trailer: noise(trailer),
                ..Truck::default()
            });
            sim.server_mut().with(truck, |truck, cx| truck.inspect(cx, noise(7000))).unwrap();
            sim.settle().unwrap();
            edit(sim, truck).cargo = noise(cargo + 1);
            sim.run(1);
            sim.server_mut().with(truck, |truck, cx| truck.inspect(cx, noise(0))).unwrap();
            sim.run(1);
            sim.server_mut().destroy(truck).unwrap();
            sim.settle().unwrap();
            assert_eq!(
                log(sim, ann),
                [format!("{cargo} {trailer} 7000"), format!("{} {trailer} 0", cargo + 1)]
            );
        }
    });
}

#[test]
fn sizes_around_the_packet_limit_all_arrive_intact() {
    let (mut sim, [ann]) = game::<Truck, 1>();
    for length in 1100..1260 {
        let truck = sim.server_mut().spawn(Truck { cargo: noise(length), ..Truck::default() });
        sim.run(2);
        sim.server_mut()
            .with(truck, |truck, cx| {
                (truck.honk(cx, noise(length)), truck.inspect(cx, noise(length)))
            })
            .unwrap();
        sim.settle().unwrap();
        assert!(
            copy(&sim, ann, truck).cargo == noise(length)
                && copy(&sim, ann, truck).honks == [noise(length)]
        );
        assert_eq!(log(&mut sim, ann), [format!("{length} 0 {length}")]);
    }
}

#[test]
fn a_thousand_small_unreliable_calls_in_a_tick_all_arrive() {
    let (mut sim, [ann]) = game::<Truck, 1>();
    let truck = sim.server_mut().spawn(Truck::default());
    sim.settle().unwrap();
    let sounds: Vec<_> = (0..1000).map(|index| Bytes::from(vec![index as u8])).collect();
    sim.server_mut()
        .with(truck, |truck, cx| sounds.iter().for_each(|sound| truck.honk(cx, sound.clone())))
        .unwrap();
    sim.run(1);
    assert!(copy(&sim, ann, truck).honks == sounds);
}

#[test]
fn a_value_over_its_bound_is_held_back_and_reported_once() {
    let (mut sim, [ann]) = game::<Truck, 1>();
    let truck = sim.server_mut().spawn(Truck { cargo: noise(3), ..Truck::default() });
    sim.settle().unwrap();
    edit(&mut sim, truck).cargo = noise(200_001);
    for mile in 1..5 {
        edit(&mut sim, truck).mile = mile;
        sim.settle().unwrap();
    }
    assert_eq!((copy(&sim, ann, truck).mile, copy(&sim, ann, truck).cargo.len()), (4, 3));
    let errors: Vec<_> = sim.server_mut().drain_errors().map(|error| error.to_string()).collect();
    assert_eq!(
        errors,
        [
            "`Truck.cargo` of actor #1 cannot be sent: its length is 200001 and its `max_len` is 200000"
        ]
    );
}

#[test]
fn joining_a_large_world_is_paced_by_priority_and_completes() {
    let (mut sim, []) =
        game_with(&schema(), ServerConfig::default().bandwidth(50_000), Link::new(), 0);
    let trucks: Vec<_> = (0..50_000)
        .map(|mile| sim.server_mut().spawn(Truck { mile, ..Truck::default() }))
        .collect();
    sim.server_mut().configure(trucks[49_999], |settings| settings.priority = 10.0).unwrap();
    let ann = sim.connect(Link::new().rtt(ms(100)).loss(0.02).bandwidth(60_000)).unwrap();
    ticks_until(&mut sim, |sim| sim.client(ann).contains(trucks[49_999]));
    assert!(sim.client(ann).iter::<Truck>().count() < 10_000);
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).iter::<Truck>().count(), 50_000);
}

#[test]
fn a_packet_size_that_shrinks_under_full_packets_disconnects_nobody() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let trucks = [(); 30].map(|()| {
            sim.server_mut().spawn(Truck {
                cargo: noise(300),
                trailer: noise(90),
                ..Truck::default()
            })
        });
        sim.server_mut().with(trucks[0], |truck, cx| truck.inspect(cx, noise(5000))).unwrap();
        sim.run(1);
        sim.set_link(ann, terrible().max_packet_size(128));
        sim.settle().unwrap();
        assert_eq!(log(sim, ann), ["300 90 5000"]);
        assert!(trucks.iter().all(|truck| copy(sim, ann, *truck).cargo == noise(300)));
    });
}
