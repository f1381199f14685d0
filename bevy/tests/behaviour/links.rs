//! Entities in fields, hierarchies and relationships.

use crate::support::*;

#[derive(Component, Replicate, Default, Clone, Debug, PartialEq)]
struct Party(#[replicate] Vec<Entity>);

#[derive(Component, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Hunters)]
struct Hunts(Entity);

#[derive(Component)]
#[relationship_target(relationship = Hunts)]
struct Hunters(Vec<Entity>);

#[test]
fn a_field_and_a_relationship_resolve_whenever_their_target_is_there() {
    let (mut sim, ann, _) =
        game(lossy(), |app| app.replicate::<Party>().replicate_relationship::<Hunts>());
    let deer = sim.server_mut().spawn(Health(1)).id();
    let wolf = spawn(&mut sim, (Party(vec![deer]), Hunts(deer)));
    let hidden = HiddenFrom(vec![sim.client_entity(ann)]);
    for step in 0..7 {
        let mut entity = sim.server_mut().entity_mut(deer);
        match step {
            1 | 5 => entity.insert(Replicated),
            2 => entity.insert(hidden.clone()),
            3 => entity.remove::<HiddenFrom>(),
            4 | 6 => entity.remove::<Replicated>(),
            _ => &mut entity,
        };
        sim.settle().unwrap();
        let (expected, Party(named)) = (sim.copy_of(deer, ann), seen(&sim, wolf, ann).unwrap());
        assert_eq!(expected.is_some(), step % 2 == 1);
        assert_eq!(
            sim.client(ann).get_entity(named[0]).ok().map(|it| it.id()),
            expected,
            "step {step}"
        );
        assert_eq!(seen(&sim, wolf, ann), expected.map(Hunts), "step {step}");
    }
}

#[test]
fn a_parent_and_its_child_can_swap_and_a_moved_child_outlives_its_old_parent() {
    let (mut sim, ann, _) = game(lossy(), |app| app);
    let (mut upper, mut lower) = (spawn(&mut sim, Health(1)), spawn(&mut sim, Health(2)));
    for _ in 0..9 {
        (upper, lower) = (lower, upper);
        sim.server_mut().entity_mut(upper).remove::<ChildOf>().add_child(lower);
        sim.settle().unwrap();
        assert_eq!(seen(&sim, lower, ann), sim.copy_of(upper, ann).map(ChildOf));
        assert!(!has::<ChildOf>(&sim, upper, ann));
    }
    let kept = copy(&mut sim, lower, ann).id();
    copy(&mut sim, upper, ann).with_child(Name::new("a local mesh"));
    sim.server_mut().entity_mut(lower).remove::<ChildOf>();
    sim.server_mut().despawn(upper);
    sim.settle().unwrap();
    assert_eq!(sim.copy_of(lower, ann), Some(kept));
    assert_eq!(count::<Name>(sim.client_mut(ann)), 0);
}

#[test]
fn a_child_is_hidden_with_its_parent() {
    let (mut sim, ann, bob) = game(lossy(), |app| app);
    let bag = spawn_for(&mut sim, ann, OwnerOnly);
    let coin = spawn(&mut sim, (Health(1), ChildOf(bag)));
    sim.settle().unwrap();
    assert_eq!([ann, bob].map(|id| has::<ChildOf>(&sim, coin, id)), [true, false]);
    assert_eq!(sim.copy_of(coin, bob), None);
}

#[derive(Component, Clone, Debug, PartialEq)]
#[relationship(relationship_target = Sitter)]
struct SitsIn(Entity);

#[derive(Component)]
#[relationship_target(relationship = SitsIn)]
struct Sitter(Entity);

#[test]
fn two_entities_can_swap_one_to_one_relationships_in_different_frames() {
    let (mut sim, ann, _) = game(slow(), |app| app.replicate_relationship::<SitsIn>());
    let mut seats = [(); 2].map(|()| spawn(&mut sim, ()));
    let sitters =
        [spawn(&mut sim, SitsIn(seats[0])), spawn(&mut sim, (SitsIn(seats[1]), UpdateRate(1.0)))];
    for _ in 0..3 {
        sim.run(10);
        seats.reverse();
        for (sitter, seat) in sitters.into_iter().zip(seats) {
            sim.server_mut().entity_mut(sitter).insert(SitsIn(seat));
        }
    }
    sim.settle().unwrap();
    assert_eq!(
        sitters.map(|it| seen(&sim, it, ann)),
        seats.map(|it| sim.copy_of(it, ann).map(SitsIn))
    );
}

#[test]
fn an_ancestor_that_is_not_replicated_is_skipped_and_passes_on_secrecy() {
    let (mut sim, ann, bob) = game(lossy(), |app| app);
    let (bag, table) = (spawn_for(&mut sim, ann, OwnerOnly), spawn(&mut sim, ()));
    let lining = sim.server_mut().spawn(ChildOf(bag)).id();
    let pocket = sim.server_mut().spawn(ChildOf(lining)).id();
    let coin = spawn(&mut sim, ChildOf(pocket));
    let mut after = |entity, change: &dyn Fn(EntityWorldMut), parent: Entity, is_public| {
        change(sim.server_mut().entity_mut(entity));
        sim.settle().unwrap();
        assert_eq!(seen(&sim, coin, ann), Some(ChildOf(sim.copy_of(parent, ann).unwrap())));
        assert_eq!(sim.copy_of(coin, bob).is_some(), is_public);
    };
    after(lining, &|_| (), bag, false);
    after(lining, &|mut it| _ = it.insert(ChildOf(table)), table, true);
    after(lining, &|mut it| _ = it.insert(ChildOf(bag)), bag, false);
    after(lining, &|mut it| _ = it.insert(Replicated), lining, false);
    after(lining, &|mut it| _ = it.remove::<Replicated>(), bag, false);
}

#[test]
fn the_child_of_an_entity_that_is_refused_goes_to_nobody() {
    macro_rules! wide {
        ($($name:ident)*) => {
            $(wide!($name: a b c d e f g h i j k l m n o p q r s t u v w x y z);)*
            type Wide = ($($name,)*);
            fn register(app: &mut App) -> &mut App {
                app$(.replicate::<$name>())*
            }
        };
        ($name:ident: $($field:ident)*) => {
            #[derive(Component, Replicate, Default)]
            struct $name {
                $(#[replicate] $field: u8,)*
            }
        };
    }
    wide!(A B C D E);
    let (mut sim, ann, _) = game(slow(), register);
    let bag = spawn(&mut sim, (Wide::default(), OwnerOnly));
    let coin = spawn(&mut sim, ChildOf(bag));
    sim.run(1);
    assert_eq!(errors(sim.server_mut()).len(), 1);
    sim.settle().unwrap();
    assert_eq!(sim.copy_of(coin, ann), None);
}
