use netrole::{Error, Reply, ReplyError};

use super::*;
use crate::common::*;

fn undeliverable(mut errors: impl Iterator<Item = Error>) -> String {
    match (errors.next(), errors.next()) {
        (Some(error @ Error::Undeliverable { .. }), None) => error.to_string(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_multicast_reaches_those_who_have_it_each_in_its_own_terms() {
    let party = Party::new(&Link::new(), 0);
    let (clients, mut sim) = (party.all(), party.sim);
    let pawn = sim.server_mut().spawn(v3::Pawn::default());
    sim.settle().unwrap();
    let chainsaw = v3::Tool::Chainsaw { fuel: 5 };
    sim.server_mut().with(pawn, |it, cx| (it.cheer(cx), it.flash(cx, chainsaw, 200))).unwrap();
    sim.settle().unwrap();
    let logs = clients.map(|client| log(&mut sim, client).join(", "));
    assert_eq!(
        logs,
        ["Axe(1) x200", "Axe(1) x200", "Saw x200", "cheered, Chainsaw { fuel: 5 } x200"]
    );
    assert_eq!(sim.server_mut().drain_errors().count(), 0);
}

#[test]
fn a_call_to_an_owner_that_lacks_it_is_reported_and_not_sent() {
    let Party { mut sim, real, second, .. } = Party::new(&Link::new(), 0);
    let [mut of_old, mut of_new] = [real, second].map(|client| {
        let pawn = spawn_for(&mut sim, client, v3::Pawn::default());
        sim.server_mut().with(pawn, |pawn, cx| pawn.warn(cx)).unwrap()
    });
    assert_eq!(of_old.poll(), Some(Err(ReplyError::NotSent)));
    let error = undeliverable(sim.server_mut().drain_errors());
    assert!(error.contains("Pawn::warn") && error.contains("version"), "{error}");
    sim.settle().unwrap();
    assert_eq!(of_new.poll(), Some(Ok(true)));
}

#[test]
fn arguments_and_results_are_translated_both_ways() {
    let Party { mut sim, real, first, second, .. } = Party::new(&terrible(), 1);
    let new = || v3::Pawn { tool: v3::Tool::Chainsaw { fuel: 1 }, ..Default::default() };
    let pawns = [real, first, second].map(|client| spawn_for(&mut sim, client, new()));
    let mut looks = pawns.map(|pawn| {
        sim.server_mut().with(pawn, |pawn, cx| pawn.choose(cx, v3::Tool::Saw, 33)).unwrap()
    });
    sim.settle().unwrap();
    assert_eq!(
        [real, first, second].map(|it| log(&mut sim, it).concat()),
        ["Axe(1)", "Axe(1)", "Saw"]
    );
    let look = |beard| Some(Ok(v3::Look { hair: 7, beard, hat: 33 }));
    assert_eq!(looks.each_mut().map(Reply::poll), [look(4), look(4), look(9)]);

    let own = old_id::<v1::Pawn>(&sim, real, pawns[0]);
    let mut old = sim.client_mut(real).with(own, |it, cx| it.swap(cx, v1::Tool::Axe(50))).unwrap();
    let mut others = [(first, pawns[1]), (second, pawns[2])].map(|(client, pawn)| {
        sim.client_mut(client).with(pawn, |it, cx| it.swap(cx, v3::Tool::Saw)).unwrap()
    });
    sim.settle().unwrap();
    assert_eq!(old.poll(), Some(Ok(v1::Tool::Axe(1))));
    assert_eq!(
        others.each_mut().map(Reply::poll),
        [v3::Tool::Axe(1), v3::Tool::Saw].map(|it| Some(Ok(it)))
    );
    let tools = pawns.map(|pawn| sim.server().get(pawn).unwrap().tool);
    assert_eq!(tools, [v3::Tool::Axe(50), v3::Tool::Axe(1), v3::Tool::Saw]);
}

#[test]
fn a_client_that_plays_an_older_version_cannot_make_later_calls() {
    let Party { mut sim, first, .. } = Party::new(&Link::new(), 0);
    let pawn = spawn_for(&mut sim, first, v3::Pawn { hunger: 5, ..Default::default() });
    sim.settle().unwrap();
    let calls: [fn(&mut v3::Pawn, &mut Cx<v3::Pawn>); 2] =
        [|it, cx| it.eat(cx), |it, cx| it.dash(cx)];
    for call in calls {
        sim.client_mut(first).with(pawn, call).unwrap();
        assert!(undeliverable(sim.client_mut(first).drain_errors()).contains("version"));
    }
    sim.settle().unwrap();
    assert_eq!(sim.server().get(pawn).map(|it| (it.hunger, it.at[0])), Some((5, 0.0)));
}

#[test]
fn moves_run_and_are_forwarded_between_versions_that_code_them_alike() {
    let Party { mut sim, real, first, third, .. } = Party::new(&Link::new().rtt(ms(100)), 0);
    let [of_old, of_new] = [real, third].map(|it| spawn_for(&mut sim, it, v3::Pawn::default()));
    sim.settle().unwrap();
    let own = old_id::<v1::Pawn>(&sim, real, of_old);
    let surprise =
        |sim: &Sim, client| sim.client(client).explain_rollback().map(|it| it.to_string());
    for stick in [1; 40].into_iter().chain([0; 60]) {
        sim.client_mut(real).with(own, |it, cx| it.walk(cx, stick)).unwrap();
        sim.run(1);
    }
    assert_eq!(sim.server().get(of_old).unwrap().at, [10.0, 0.0]);
    for client in [first, third] {
        assert!(surprise(&sim, client).unwrap().contains("Pawn::walk"));
    }

    for force in [2; 20].into_iter().chain([0; 60]) {
        sim.client_mut(real).with(own, |it, cx| it.swing(cx, v1::Tool::Axe(3), force)).unwrap();
        sim.run(1);
    }
    assert_eq!(sim.server().get(of_old).unwrap().at, [10.0, 40.0]);
    assert!(surprise(&sim, first).unwrap().contains("Pawn::swing"));
    assert!(surprise(&sim, third).unwrap().contains("Pawn.at"));
    assert_eq!(sim.client(real).prediction_stats().corrections, 0);

    for stick in [-1; 8].into_iter().chain([0; 60]) {
        sim.client_mut(third).with(of_new, |it, cx| it.walk(cx, stick)).unwrap();
        sim.run(1);
    }
    assert!(surprise(&sim, real).unwrap().contains("Pawn::walk"));
    sim.settle().unwrap();
    assert_eq!(old_copy::<v1::Pawn>(&sim, real, of_new).at, [-2.0, 0.0]);
    assert!(sim.server().stats(real).unwrap().stand_ins > 0);
}
