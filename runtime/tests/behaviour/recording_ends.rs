//! However a server's recording ends, it has the last changes.

use netrole::prelude::*;
use netrole::replay::Replay;
use netrole::sim::Sim;

use crate::common::*;

#[derive(Actor, Default)]
struct Chunk {
    #[replicate]
    cells: Vec<u8>,
}

const ENDINGS: [fn(Sim); 4] = [
    |mut sim| {
        sim.server_mut().stop_recording();
        sim.run(1);
        std::mem::forget(sim);
    },
    |mut sim| {
        sim.server_mut().record(std::io::sink()).unwrap();
        sim.run(1);
        std::mem::forget(sim);
    },
    |mut sim| {
        sim.server_mut().shut_down("");
        std::mem::forget(sim);
    },
    drop,
];

fn chunks_in(tape: &Tape, len: usize) -> usize {
    let schema = Schema::new("test").with::<Chunk>();
    let mut playback = Replay::from_bytes(tape.bytes())
        .unwrap()
        .play(&schema, ClientConfig::default(), |_| ())
        .unwrap();
    playback.seek(playback.length());
    playback.client().iter::<Chunk>().filter(|(_, chunk)| chunk.cells.len() == len).count()
}

#[test]
fn the_last_changes_are_recorded_whatever_their_size_and_update_rate() {
    for end in ENDINGS {
        for (chunks, len, update_rate, ticks_before) in [
            (100, 4000, None, 10),
            (1, 600_000, None, 10),
            (3, 1, Some(0.1), 10),
            (100, 4000, None, 0),
        ] {
            let ((mut sim, []), tape, mut rng) = (game::<Chunk, 0>(), Tape::default(), Rng::new(0));
            sim.server_mut().record(tape.clone()).unwrap();
            let ids: Vec<_> =
                (0..chunks).map(|_| sim.server_mut().spawn(Chunk::default())).collect();
            for id in &ids {
                sim.server_mut().configure(*id, |it| it.update_rate = update_rate).unwrap();
            }
            sim.run(ticks_before);
            for id in ids {
                edit(&mut sim, id).cells = rng.bytes(len);
            }
            end(sim);
            assert_eq!(chunks_in(&tape, len), chunks, "{chunks} of {len} bytes");
        }
    }
}

#[test]
fn recordings_that_replace_one_another_before_a_send_are_each_whole() {
    let ((mut sim, []), tapes) = (game::<Chunk, 0>(), [(); 3].map(|()| Tape::default()));
    sim.server_mut().spawn(Chunk { cells: vec![1] });
    for tape in &tapes {
        sim.server_mut().record(tape.clone()).unwrap();
    }
    drop(sim);
    assert_eq!(tapes.map(|tape| chunks_in(&tape, 1)), [1; 3]);
}
