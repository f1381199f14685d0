//! The game's own mistakes.

use crate::schema::{AnyId, ClientId};

/// Something that the game asked for and that cannot be done.
///
/// Where a call has no result to return it in, such as an RPC, it is logged with `tracing` and kept
/// for `drain_errors`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The id is stale, or the actor is not relevant to this client.
    #[error("there is no actor {0} here: it was destroyed, or this client does not have it")]
    NoSuchActor(AnyId),
    /// The client has left, or is not at the stage that the call needs.
    #[error("{0} is not connected")]
    NoSuchClient(ClientId),
    /// One of the actor's methods is further up the stack.
    #[error("actor {0} is already running; use `defer` to reach it when it returns")]
    Running(AnyId),
    /// The actor is not of the type, or not registered with the trait, that was asked for.
    #[error("actor {actor} is a `{found}`, which is not a `{expected}`")]
    #[non_exhaustive]
    WrongType {
        /// The actor.
        actor: AnyId,
        /// Its type.
        found: &'static str,
        /// The type or trait that was asked for.
        expected: String,
    },
    /// The actor was spawned, but stays on this machine.
    #[error("`{0}` is not in the schema, so it is not replicated; add `.with::<{0}>()`")]
    Unregistered(&'static str),
    /// An actor would own itself, or be its own base.
    #[error("actor {0} would end up as its own owner or base")]
    Cycle(AnyId),
    /// A client may destroy only local, temporary and torn-off actors, and may change the base of
    /// one of the server's only in a move.
    #[error("actor {0} belongs to the server, so this client cannot do that to it")]
    NotLocal(AnyId),
    /// A level actor was already placed under this key.
    #[error("the key {0} is already taken in this level")]
    KeyTaken(u32),
    /// `unload` was given an actor that was spawned.
    #[error("actor {0} was not placed, so it cannot be unloaded; use `destroy`")]
    NotPlaced(AnyId),
    /// The settings were left as they were.
    #[error("{0}")]
    BadSettings(&'static str),
    /// A field was held back, or an RPC or its reply was not sent.
    #[error("`{name}` of actor {actor} cannot be sent: {reason}")]
    #[non_exhaustive]
    Unsendable {
        /// The actor.
        actor: AnyId,
        /// The field or RPC.
        name: String,
        /// What is wrong with the value.
        reason: String,
    },
    /// An RPC had nobody to go to.
    #[error("`{rpc}` on actor {actor} went nowhere: {reason}")]
    #[non_exhaustive]
    Undeliverable {
        /// The actor.
        actor: AnyId,
        /// The RPC.
        rpc: String,
        /// Why.
        reason: &'static str,
    },
    /// An actor's `enter` and `exit` methods keep changing its state.
    #[error("the `enter` and `exit` methods of actor {0} keep changing its state")]
    StateLoop(AnyId),
    /// It is never given: moves build on their fields' exact values, so rounding undoes none of them.
    #[error(
        "moves keep changing `{0}` by less than half a step, which rounding undoes; if it is meant to change slowly, quantise it more finely"
    )]
    CoarseStep(String),
    /// The actor's type has no replicated field of this name.
    #[error("`{type_name}` has no replicated field {name:?}; it has {}", fields.join(", "))]
    #[non_exhaustive]
    NoSuchField {
        /// The type.
        type_name: &'static str,
        /// The name that was asked for.
        name: String,
        /// The names that there are.
        fields: Vec<String>,
    },
    /// A recording did not begin, or has stopped. What was written until then can be played.
    #[error("the replay cannot be written: {0}")]
    Recording(String),
    /// A tick hook or a game mode called `update`. The inner call did nothing.
    #[error("`update` was called from inside `update`")]
    NestedUpdate,
    /// The game emits events of this type and does not drain them.
    #[error("events of type `{0}` are being dropped; call `drain_events` for them")]
    EventsDropped(String),
    /// One of the actor's methods or timers panicked. The panic is raised again when the call into
    /// netrole ends, and the world carries on if it is caught.
    #[error("a method of actor {0} panicked")]
    Panicked(AnyId),
    /// Something other than a method, a timer, a tick hook or a game mode panicked in the middle of
    /// netrole's work: a condition or a sight test, say. All connections were closed.
    #[error("a panic has left this world half updated, and it cannot go on")]
    Broken,
    /// A move changed a replicated field that is not `predict`. It is given once for each field.
    #[error(
        "a move changed `{0}`, which will flicker on its owner; mark it `predict`, or change it only where `cx.authority()` is `Some`"
    )]
    Unpredicted(String),
    /// A dormant actor has differed from its clients' copies for a second. It is given once for
    /// each type.
    #[error(
        "dormant actor {actor}, a `{type_name}`, was changed and its clients were not told; call `flush`"
    )]
    #[non_exhaustive]
    Unflushed {
        /// The actor.
        actor: AnyId,
        /// Its type.
        type_name: &'static str,
    },
    /// `begin_play` made a call, and the actor was then kept from a client that the call had already
    /// been addressed to. It is given once for each type.
    #[error(
        "`{rpc}` was called in the `begin_play` of actor {actor}, and reached {client} before the actor was kept from it; set the actor up with `spawn_with`"
    )]
    #[non_exhaustive]
    CalledBeforeSetUp {
        /// The actor.
        actor: AnyId,
        /// The RPC.
        rpc: String,
        /// A client that was sent the call.
        client: ClientId,
    },
    /// `set_predicted` was given an actor of this type.
    #[error("a `{0}` has no `predict` field, so there is nothing of it to predict")]
    NothingToPredict(&'static str),
    /// `lend` or `take_back` was given an actor of this type.
    #[error("a `{0}` cannot be lent; give it `#[actor(lendable)]`")]
    NotLendable(&'static str),
    /// An actor of this type was to be given an owner, who could then write all of it.
    #[error("a `{0}` is lendable, so its only owner is its holder; use `lend`")]
    Lendable(&'static str),
    /// Another client holds the actor.
    #[error("actor {actor} is lent to {holder}; `take_back` comes first")]
    #[non_exhaustive]
    Lent {
        /// The actor.
        actor: AnyId,
        /// The client that holds it.
        holder: ClientId,
    },
    /// A save had data for which this build has no place. It is given once for each name.
    #[error(
        "`{}` was dropped from the save ({count} of them), since the schema lacks it; register it if it is a type, or add `was` if it was renamed", name.escape_debug()
    )]
    #[non_exhaustive]
    Dropped {
        /// The type, field, member or timer.
        name: String,
        /// How often it was stored.
        count: u64,
    },
    /// `change_level` named the level that the server had just restored, and did nothing.
    #[error(
        "the level {0:?} has just been restored, so it was not started again; build it only if `level()` is another, or reset it after the first tick"
    )]
    LevelRestored(String),
    /// Some of an entity's components are not replicated.
    #[error(
        "entity {0} is not sent with all of its components: one may have 64 with 126 fields, and a server 16,384 sets of them"
    )]
    TooManyComponents(AnyId),
}
