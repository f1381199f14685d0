//! Ties between actors, clients and groups. Each is kept twice: in the actor's entry, and in the
//! world's `Relations`, which finds the actors that have a given tie.

mod bases;
mod lending;
mod relations;

pub use relations::Owner;
