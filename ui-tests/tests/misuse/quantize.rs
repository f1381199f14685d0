use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(quantize(step = 0.0))]
    zero_step: f32,
    #[replicate(quantize(range = 0.0..=1.0))]
    no_bits: f32,
    #[replicate(quantize(range = 0.0..1.0, bits = 8))]
    open_range: f32,
    #[replicate(quantize(range = 1.0..=-1.0, bits = 8))]
    backwards: f32,
    #[replicate(quantize(angle, bits = 40))]
    too_many_bits: f32,
    #[replicate(quantize(unit, bits = 2))]
    too_few_bits: [f32; 3],
    #[replicate(quantize(step = 0.1, angle, bits = 8))]
    two_kinds: f32,
    #[replicate(quantize(step = 0.1), serde)]
    with_serde: f32,
}

fn main() {}
