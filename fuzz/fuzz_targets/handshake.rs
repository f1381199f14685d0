//! Handshake packets, hellos, schema descriptions and welcomes.

#![no_main]

use netrole::Schema;
use netrole_fuzz::{Aim, game};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // With another schema, the server asks for its description.
    let schema = if input.last().is_some_and(|byte| byte % 2 == 1) {
        Schema::new("other")
    } else {
        game::schema()
    };
    game::play(&schema, Aim { up: true, down: true, spared_packets: 0, spared_bytes: 0 }, 5, input);
});
