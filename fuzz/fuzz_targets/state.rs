//! Updates, closes and calls, as a client reads them.

#![no_main]

use netrole_fuzz::{Aim, game};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    game::play(
        &game::schema(),
        Aim { up: false, down: true, spared_packets: 2, spared_bytes: 4 },
        20,
        input,
    );
});
