//! Headers, acknowledgements, streams, fragments and files, both ways.

#![no_main]

use netrole_fuzz::{Aim, game};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    game::play(
        &game::schema(),
        Aim { up: true, down: true, spared_packets: 5, spared_bytes: 0 },
        20,
        input,
    );
});
