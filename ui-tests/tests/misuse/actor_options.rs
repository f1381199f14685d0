use netrole::prelude::*;

#[derive(Actor, Default)]
#[actor(priorty = 2.0)]
struct Typo;

#[derive(Actor, Default)]
#[actor(priority = 0, update_rate = -1, cull_distance = 0.0, lifespan = -3.0, remote_role = smart)]
struct Numbers;

#[derive(Actor, Default)]
#[actor(temporary, temporary)]
struct Twice;

#[derive(Actor, Default)]
#[actor = "fast"]
struct NoParentheses;

fn main() {}
