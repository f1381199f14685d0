//! Fields that only an actor's subscribers see.

use netrole::prelude::*;

use crate::common::*;

#[derive(Actor, Default)]
struct Chest {
    #[replicate(if = "net.subscribed", reset)]
    gold: u32,
}

#[test]
fn each_chest_shows_its_gold_to_those_who_have_it_open() {
    on_terrible_links(&Schema::new("vault").with::<Chest>(), |sim, [ann, bob]| {
        let chests = [1, 2].map(|gold| sim.server_mut().spawn(Chest { gold }));
        let seen = |sim: &mut netrole::sim::Sim| {
            sim.settle().unwrap();
            [ann, bob].map(|client| chests.map(|chest| copy(sim, client, chest).gold))
        };
        assert_eq!(seen(sim), [[0, 0], [0, 0]]);
        for (client, chest) in [(ann, 0), (bob, 1), (bob, 0), (bob, 0)] {
            sim.server_mut().subscribe(client, chests[chest]).unwrap();
        }
        assert_eq!(seen(sim), [[1, 0], [1, 2]]);
        assert_eq!(sim.server().subscribers_of(chests[0]), [ann, bob]);
        sim.server_mut().unsubscribe(ann, chests[0]).unwrap();
        edit(sim, chests[0]).gold = 5;
        assert_eq!(seen(sim), [[0, 0], [5, 2]]);
        sim.server_mut().kick(bob, "").unwrap();
        sim.settle().unwrap();
        assert_eq!(sim.server().subscribers_of(chests[0]), []);
    });
}

#[test]
fn a_client_that_is_not_subscribed_is_sent_nothing_for_a_change_or_for_another_subscribing() {
    let (mut sim, [ann, bob]) = game::<Chest, 2>();
    let chest = sim.server_mut().spawn(Chest::default());
    sim.settle().unwrap();
    let before = sim.client(bob).age_of(chest).unwrap();
    sim.server_mut().subscribe(ann, chest).unwrap();
    for gold in 1..=30 {
        edit(&mut sim, chest).gold = gold;
        sim.run(1);
    }
    assert!(sim.client(bob).age_of(chest).unwrap() >= before + ms(990));
    assert_eq!(copy(&sim, ann, chest).gold, 30);
}
