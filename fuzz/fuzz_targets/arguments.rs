//! RPC arguments, results, moves and field writes, as a server reads them.

#![no_main]

use netrole_fuzz::{Aim, game};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    game::play(
        &game::schema(),
        Aim { up: true, down: false, spared_packets: 3, spared_bytes: 6 },
        20,
        input,
    );
});
