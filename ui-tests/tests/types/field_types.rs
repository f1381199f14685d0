use netrole::prelude::*;

#[derive(Default)]
struct Plain;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate]
    not_wire: Plain,
    #[replicate(quantize(step = 0.1))]
    not_a_float: u8,
    #[replicate(max_len = 4)]
    no_length: u8,
    #[replicate(location)]
    no_vector: f32,
    #[replicate(if = net.ownr)]
    typo_in_condition: u8,
    #[replicate(notify = missing)]
    no_such_method: u8,
}

fn main() {}
