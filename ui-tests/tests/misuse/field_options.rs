use netrole::prelude::*;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(notfy = on_health)]
    typo: u8,
    #[replicate(if = "net.owner &&")]
    broken_condition: u8,
    #[replicate(reset)]
    reset_alone: u8,
    #[replicate(from = server)]
    wrong_source: u8,
    #[replicate(from = owner, if = "net.owner", reset)]
    undone: u8,
    #[replicate(validate = check)]
    nothing_to_validate: u8,
    #[replicate(location, velocity)]
    both: [f32; 2],
    #[replicate(location)]
    second_location: [f32; 2],
    #[replicate(flatten, if = "net.owner")]
    flattened: u8,
    #[replicate(state)]
    first_state: u8,
    #[replicate(state)]
    second_state: u8,
}

fn main() {}
