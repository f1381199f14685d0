//! The protocol, byte for byte. Released builds must go on talking to each other, so the kept files
//! change only together with the protocol's version.

mod game;
mod talk;

use std::io::Cursor;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use glam::{Quat, Vec3};
use netrole::Bytes;
use netrole::prelude::*;

use crate::common::*;
use game::*;
use talk::{Talk, assert_is_kept};

fn fill(sample: &mut Sample, id: AnyId) {
    (sample.level, sample.yaw, sample.text, sample.foreign) =
        (0.3, -2.0, "é".to_owned(), vec![300]);
    sample.plain = (true, -300, u64::MAX, 0.1, -1e100, '✓', ms(1500));
    sample.collections =
        (vec![1, 2, 3], [(7, Shape::Line(1, Box::default()))].into(), [-1, 5].into(), Some(id));
}

#[test]
fn protocol_2_is_spoken_byte_for_byte() {
    let mut talk = Talk::new(samples());
    let (id, ann) = (talk.server.spawn(Sample::default()), talk.client.id().unwrap());
    talk.about("spawn", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("each type", 1, |server, _| fill(server.get_mut(id).unwrap(), id.any()));
    talk.about("motion", 4, |server, _| {
        let sample = server.get_mut(id).unwrap();
        (sample.velocity.y, sample.yaw) = (sample.velocity.y + 2.0, sample.yaw + 0.25);
        sample.position += sample.velocity * 0.04;
        sample.rotation = Quat::from_xyzw(sample.yaw, 1.0, 0.0, 3.0);
    });
    talk.about("an edit", 1, |server, _| server.get_mut(id).unwrap().collections.0.insert(1, 9));
    talk.about("moves", 3, |_, client| client.with(id, |sample, cx| sample.walk(cx, -2)).unwrap());
    talk.about("a write", 1, |_, client| {
        client.get_mut(id).unwrap().aim = Vec3::new(1.0, 2.0, -2.0)
    });
    talk.about("a result", 1, |_, client| {
        drop(client.with(id, |sample, cx| sample.double(cx, 21)))
    });
    let large = || Bytes::from(vec![0; 1250]);
    talk.about("fragments", 1, |server, _| {
        server.with(id, |sample, cx| sample.blare(cx, large())).unwrap()
    });
    talk.about("a large field", 1, |server, _| server.get_mut(id).unwrap().blob = large());
    talk.about("a file", 1, |server, _| drop(server.send_file(ann, "map", 2, Cursor::new([1, 2]))));
    talk.about("a reset", 1, |server, _| server.clear_owner(id).unwrap());
    talk.about("tear-off", 1, |server, _| server.tear_off(id).unwrap());
    talk.about("a level", 1, |server, _| server.change_level("cave"));
    talk.about(
        "a level actor that differs: the server's level is 1, and the client's yaw",
        1,
        |server, client| {
            server.place(7, Sample { level: 1.0, ..Sample::default() }).unwrap();
            client.place(7, Sample { yaw: 1.0, ..Sample::default() }).unwrap();
        },
    );
    let id = talk.server.spawn(Sample::default());
    talk.about("another spawn", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("a write and a call", 1, |_, client| {
        client.get_mut(id).unwrap().aim = Vec3::Y;
        drop(client.with(id, |sample, cx| sample.double(cx, 1)));
    });
    talk.about("refused spawns", 1, |server, client| {
        client.with(id, |sample, cx| sample.walk(cx, 0)).unwrap();
        server.clear_owner(id).unwrap();
    });
    talk.about("a kick", 1, |server, _| server.kick(ann, "bye").unwrap());
    talk.assert_is("protocol-2.txt");
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_several_blocks_and_losses() {
    let mut talk = Talk::new(samples());
    let ids: Vec<_> = (0..140).map(|_| talk.server.spawn(Sample::default())).collect();
    talk.about("three blocks", 1, |_, _| ());

    let (is_losing, mut tick) = (Arc::clone(&talk.is_losing), 0);
    talk.about("spins in two blocks, and losses", 12, |server, _| {
        tick += 1;
        is_losing.store([6, 9, 10].contains(&tick), Ordering::Relaxed);
        for index in [3, 4, 130] {
            let axis = Vec3::new(1.0, index as f32 % 7.0, 2.0).normalize();
            server.get_mut(ids[index]).unwrap().rotation =
                Quat::from_axis_angle(axis, 0.05 * tick as f32);
        }
        if tick % 3 == 0 {
            server.get_mut(ids[60 + tick]).unwrap().level = 0.5;
        }
    });

    let (id, ann) = (ids[70], talk.client.id().unwrap());
    talk.about("an owner", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("a correction", 1, |server, _| server.get_mut(id).unwrap().aim = Vec3::Z);
    talk.about("an update that no packet holds", 1, |server, _| {
        let sample = server.get_mut(id).unwrap();
        (sample.text, sample.blob) = ("a".repeat(700), Bytes::from(vec![7; 700]));
    });
    talk.about("a handle that is used again", 1, |server, _| server.destroy(ids[4]).unwrap());
    talk.about("its next actor", 1, |server, _| _ = server.spawn(Sample::default()));
    assert_eq!(talk.client.get(id).unwrap().text.len(), 700);
    assert_eq!(talk.client.iter::<Sample>().count(), 140);
    talk.assert_is("protocol-2-lossy.txt");
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_links_calls_and_level_actors() {
    let mut talk = Talk::new(barges());
    let cargo = (0..6).map(|weight| (weight * 100, false)).collect();
    let barge = talk.server.spawn(Barge { velocity: [25.0, -6.0], cargo, ..Barge::default() });
    let (rider, ann) = (talk.server.spawn(Sample::default()), talk.client.id().unwrap());
    talk.about("links", 1, |server, _| {
        server.set_owner(barge, ann).unwrap();
        server.with(rider, |_, cx| cx.set_base(Some(barge.any()))).unwrap().unwrap();
        server.set_instigator(rider, barge).unwrap();
    });
    let sail = |server: &mut Server, _: &mut Client| {
        let Barge { position, velocity, .. } = server.get_mut(barge).unwrap();
        *position = [0, 1].map(|axis| position[axis] + velocity[axis] * 0.04);
    };
    talk.about("a steady course", 4, sail);
    talk.about("a teleport", 1, |server, _| server.teleport(rider).unwrap());
    talk.about("edits that change and remove", 1, |server, _| {
        let cargo = &mut server.get_mut(barge).unwrap().cargo;
        cargo[1].1 = true;
        cargo.drain(3..5);
    });
    talk.about("calls", 1, |server, _| {
        server.with(barge, |barge, cx| barge.ring(cx, 3)).unwrap();
        drop(server.with(barge, |barge, cx| barge.count(cx)));
    });

    let chart =
        |mark| Barge { chart: [&[9; 1500][..], &[mark]].concat().into(), ..Barge::default() };
    let [first, second] = [1, 2].map(|key| {
        talk.client.place(key, chart(0)).unwrap();
        talk.server.place(key, chart(0)).unwrap()
    });
    talk.about(
        "level actors whose chart is 1,500 nines and a zero, and the rest default",
        1,
        |_, _| (),
    );
    talk.about("one changes, and one is destroyed", 1, |server, _| {
        *server.get_mut(first).unwrap() = chart(1);
        server.destroy(second).unwrap();
    });
    assert_eq!(talk.client.get(barge).unwrap().cargo.len(), 4);
    assert_eq!(talk.client.get(first).unwrap().chart[1500], 1);
    talk.assert_is("protocol-2-links.txt");
}

/// Writes down what the client has decoded, for a decoder to compare with.
fn note_values(talk: &mut Talk, id: Id<Drone>) {
    let Drone { fuel, name, .. } = talk.client.get(id).unwrap();
    let values = format!("the client has the fuel {fuel} and the name {name}");
    talk.comment(&values);
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_packets_in_flight() {
    let mut talk = Talk::new(drones());
    let [carrier, pilot, id] = [(); 3].map(|()| talk.server.spawn(Drone::default()));
    let ann = talk.client.id().unwrap();
    talk.about("a base, and another instigator", 1, |server, _| {
        server.set_owner(pilot, ann).unwrap();
        server.with(id, |_, cx| cx.set_base(Some(carrier.any()))).unwrap().unwrap();
        server.set_instigator(id, pilot).unwrap();
        let drone = server.get_mut(id).unwrap();
        (drone.fuel, drone.name) = (90.0, "red kite one".to_owned());
    });

    let burn = |server: &mut Server| server.get_mut(id).unwrap().fuel -= 0.75;
    let mut north = 0;
    for _ in 0..3 {
        talk.out_of_step("updates and moves in flight", 3, burn, |client| {
            north ^= 1;
            client.with(pilot, |drone, cx| drone.fly(cx, 2, north)).unwrap();
        });
        note_values(&mut talk, id);
    }
    talk.about("a pause that outlasts the older baseline", 25, |_, _| ());
    talk.about("an edit in the middle of a text", 1, |server, _| {
        burn(server);
        server.get_mut(id).unwrap().name = "red hawk one".to_owned();
    });
    note_values(&mut talk, id);

    let beep = |server: &mut Server| server.with(id, |drone, cx| drone.beep(cx)).unwrap();
    talk.about("a call that waits for an update", 1, |server, _| {
        burn(server);
        beep(server);
    });
    talk.about("a large field", 1, |server, _| {
        server.get_mut(id).unwrap().photo = Bytes::from(vec![0; 1250]);
    });
    talk.about("a call that waits for a change of that", 1, |server, _| {
        server.get_mut(id).unwrap().photo = Bytes::from(vec![0; 1251]);
        beep(server);
    });
    talk.about("another bandwidth", 1, |_, client| client.set_bandwidth(50_000));
    talk.about("one refused spawn", 1, |server, client| {
        client.with(pilot, |drone, cx| drone.launch(cx)).unwrap();
        server.clear_owner(pilot).unwrap();
    });
    note_values(&mut talk, id);
    assert_eq!(talk.client.get(id).unwrap().fuel, 81.75);
    assert_eq!(talk.client.get(pilot).unwrap().position, [18.0, 5.0]);
    assert_eq!(talk.client.iter::<Drone>().count(), 3);
    talk.assert_is("protocol-2-in-flight.txt");
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_a_timeline_loans_and_sets() {
    let mut talk = Talk::new(skiffs());
    let (ann, bob) = (talk.client.id().unwrap(), talk.add_other(&skiffs()));
    let [own, other] =
        [1.0, -1.0].map(|heading| talk.server.spawn(Skiff { heading, ..Skiff::default() }));
    talk.about("a skiff for each", 1, |server, _| {
        server.set_owner(own, ann).unwrap();
        server.set_owner(other, bob).unwrap();
    });
    talk.about("moves on the timeline", 3, |_, client| {
        client.with(own, |skiff, cx| skiff.row(cx, 2)).unwrap();
    });
    talk.other.as_mut().unwrap().with(other, |skiff, cx| skiff.row(cx, 3)).unwrap();
    talk.about("a forwarded move", 3, |_, _| ());
    assert!(
        talk.client.get(other).unwrap().position[0] > talk.server.get(other).unwrap().position[0]
    );
    talk.about("a time scale", 1, |server, _| server.set_time_scale(0.5).unwrap());
    talk.about("a pause", 1, |server, _| server.set_paused(true));

    let [full, empty] = [9, 0].map(|litres| talk.server.spawn(Cask { litres, ..Cask::default() }));
    talk.about("casks", 1, |_, _| ());
    talk.about("a loan", 1, |server, _| server.lend(full, ann).unwrap());
    talk.about("the holder's write", 1, |_, client| client.get_mut(full).unwrap().litres = 8);
    talk.about("the loan ends", 1, |server, _| server.take_back(full).unwrap());
    let pour = |server: &mut Server, label: usize| {
        server.get_mut(full).unwrap().litres -= 1;
        let cask = server.get_mut(empty).unwrap();
        (cask.litres, cask.label) = (cask.litres + 1, Bytes::from(vec![0; label]));
        server.send_together([full.any(), empty.any()]).unwrap();
    };
    talk.about("a set", 1, |server, _| pour(server, 0));
    talk.about("a set with a large field", 1, |server, _| pour(server, 1250));
    assert_eq!([full, empty].map(|id| talk.client.get(id).unwrap().litres), [6, 2]);
    assert_eq!((talk.client.time_scale(), talk.client.is_paused()), (0.5, true));
    talk.assert_is("protocol-2-timeline.txt");
}

#[test]
fn the_schemas_of_the_transcripts_are_kept_beside_them() {
    assert_is_kept(&samples().export().to_string(), "protocol-2.schema");
    assert_is_kept(&barges().export().to_string(), "protocol-2-links.schema");
    assert_is_kept(&drones().export().to_string(), "protocol-2-in-flight.schema");
    assert_is_kept(&skiffs().export().to_string(), "protocol-2-timeline.schema");
}
