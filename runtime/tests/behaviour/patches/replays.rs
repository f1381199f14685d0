use netrole::replay::{Playback, Replay, ReplayError};

use super::*;
use crate::common::*;

fn played(tape: &Tape, schema: &Schema) -> Result<Playback, ReplayError> {
    let replay = Replay::from_bytes(tape.bytes())?;
    let load = |client: &mut Client| _ = client.place(1, v3::Boar(6));
    let mut playback = replay.play(schema, ClientConfig::default(), load)?;
    playback.update(playback.length());
    assert_eq!(playback.client().disconnect_reason(), None);
    Ok(playback)
}

#[test]
fn a_replay_of_an_old_build_plays_in_the_patched_game() {
    let (mut sim, tape) =
        (Sim::new(Server::new(&v1::schema(), ServerConfig::default()), 0), Tape::default());
    sim.server_mut().record(tape.clone()).unwrap();
    let look = v1::Look { hair: 1, hat: 2 };
    let pawn =
        sim.server_mut().spawn(v1::Pawn { tool: v1::Tool::Axe(8), look, ..Default::default() });
    sim.server_mut().spawn(v1::Tile { height: 3, buried: vec![v1::Tool::Axe(2); 9000] });
    for health in 1..=50 {
        edit(&mut sim, pawn).health = health;
        sim.run(1);
    }
    sim.server_mut().with(pawn, |it, cx| it.flash(cx, v1::Tool::Axe(4), 2)).unwrap();
    sim.run(10);
    sim.server_mut().stop_recording();

    let mut playback = played(&tape, &v3::schema().accept_since(3)).unwrap();
    assert_eq!(take_log(playback.client_mut()), ["Axe(4) x2"]);
    let client = playback.client();
    let (pawn, tile) =
        (client.iter::<v3::Pawn>().next().unwrap().1, client.iter::<v3::Tile>().next().unwrap().1);
    assert_eq!((pawn.health, pawn.tool), (50, v3::Tool::Axe(8)));
    assert_eq!(pawn.look, v3::Look { hair: 1, beard: 4, hat: 2 });
    assert!(tile.height == 3 && tile.buried == [v3::Tool::Axe(2); 9000]);
    assert_eq!(client.iter::<v3::Boar>().map(|(_, boar)| boar.0).collect::<Vec<_>>(), [6]);
}

#[test]
fn what_each_version_records_beside_the_others_can_be_played_and_dumped() {
    let mut sim = Sim::new(Server::new(&v3::schema(), ServerConfig::default()), 0);
    let tapes = [v1::schema(), v3::schema().version(2), v3::schema()].map(|schema| {
        let (client, tape) =
            (sim.dial_as(&schema, Link::new(), ClientConfig::default()), Tape::default());
        sim.client_mut(client).record(tape.clone()).unwrap();
        (client, tape)
    });
    let tool = v3::Tool::Chainsaw { fuel: 3 };
    let pawn = sim.server_mut().spawn(v3::Pawn { tool, title: "Sir".into(), ..Default::default() });
    sim.settle().unwrap();
    sim.server_mut().with(pawn, |it, cx| it.flash(cx, tool, 1)).unwrap();
    sim.settle().unwrap();
    for ((client, tape), expected) in tapes.iter().zip([v3::Tool::Axe(1), v3::Tool::Saw, tool]) {
        sim.client_mut(*client).stop_recording();
        let playback = played(tape, &v3::schema()).unwrap();
        assert_eq!(playback.client().get(pawn).unwrap().tool, expected);
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        let dump = format!("{:?}", replay.try_entries().collect::<Result<Vec<_>, _>>().unwrap());
        assert!(dump.contains("flash") && dump.contains("Sir") == (expected == tool), "{dump}");
    }
    let newest = Replay::from_bytes(tapes[2].1.bytes()).unwrap();
    assert_eq!(newest.schema().to_string(), v3::schema().export().to_string());
    let error = played(&tapes[2].1, &v1::schema()).unwrap_err().to_string();
    assert!(error.contains("version 3"), "{error}");
}

#[test]
fn a_replay_ends_and_says_why_at_an_actor_whose_type_is_usually_unsent_and_is_gone() {
    let (mut sim, tape) =
        (Sim::new(Server::new(&v1::schema(), ServerConfig::default()), 0), Tape::default());
    sim.server_mut().record(tape.clone()).unwrap();
    let warden = sim.server_mut().spawn(v1::Warden(200));
    sim.server_mut().configure(warden, |it| it.remote_role = Role::DumbProxy).unwrap();
    sim.run(10);
    sim.server_mut().stop_recording();

    let replay = Replay::from_bytes(tape.bytes()).unwrap();
    let mut playback = replay.play(&v3::schema(), ClientConfig::default(), |_| ()).unwrap();
    playback.update(playback.length());
    let reason = playback.client().disconnect_reason().unwrap().to_string();
    assert!(reason.contains("a type that has changed or is gone"), "{reason}");
}
