//! The macros of netrole. Use them through the `netrole` crate.
//!
//! Each is three stages: parse into a model, validate it, and generate code without failing.

mod actor;
mod conversion;
mod crate_path;
mod encoding;
mod evolution;
mod methods;
mod mistakes;
mod tokens;
mod wire;

use proc_macro::TokenStream;

/// Makes a struct a replicated type. It needs `Default + Send + Sync + 'static`.
///
/// A field without `#[replicate]` never leaves the machine, and is saved only if it has `#[persist]`.
///
/// | `#[replicate(..)]` | Meaning |
/// |---|---|
/// | `if = "net.owner && self.alive"` | Sent only to viewers for whom this holds; see `Net` |
/// | `reset` | Goes back to the default for a viewer when `if` turns false |
/// | `quantize(step = 0.01)` | The nearest multiple of a step |
/// | `quantize(range = 0.0..=1.0, bits = 8)` | Even levels in a range |
/// | `quantize(angle, bits = 10)` | Radians that wrap |
/// | `quantize(unit, bits = 12)` | A direction |
/// | `quantize(rotation, bits = 10)` | A quaternion, as its smallest three |
/// | `notify = method` | Calls `method(&mut self, cx, old)` on a client after a change |
/// | `location`, `velocity` | The actor's place, and its rate of change per second |
/// | `rotation` | Which way the actor is turned, and with it what is attached; see `Orientation` |
/// | `predict` | Changed ahead of the server on a client, and restored there after a correction |
/// | `interpolate` | Smoothed for display in the actor's `view`; see `Interpolate` |
/// | `snap = 2.0` | On an interpolated location: a jump or correction over this is not smoothed |
/// | `tolerance = 0.1` | On an interpolated location: not sent while extrapolation is within this |
/// | `rewind` | Its past is kept on the server, for `Authority::rewound` |
/// | `from = owner` | Written by the owning client |
/// | `from = server` | In a `lendable` actor: not written by the client that holds it |
/// | `validate = method` | If a client writes it: the server asks `method(&self, cx, &new) -> bool` |
/// | `max_len = 64` | Bounds a string or collection |
/// | `serde` | Sent through serde |
/// | `with = Own` | Sent as the `Wire` type `Own`, by `Own: From<&Foreign>` and `Foreign: From<Own>` |
/// | `flatten` | Embeds the fields of another struct that derives `Actor` |
/// | `state` | The enum that `#[on(enter(..))]`, `exit(..)` and `tick(..)` match |
/// | `since = 2` | Added in that version of the game; older clients never hear of it |
/// | `was = "old_name"` | Loaded from a save that has it under that name |
/// | `transient` | Not saved |
///
/// | `#[persist(..)]` | Meaning |
/// |---|---|
/// | nothing | Saved and not sent. Its type is `Wire` |
/// | `serde`, `with = Own` | Saved through serde, or as the `Wire` type `Own` |
/// | `was = "old_name"` | Loaded from a save that has it under that name |
///
/// `#[actor(..)]` on the struct takes each field of `Settings`, with `lifespan` in seconds and
/// `remote_role` one of `autonomous`, `simulated`, `dumb` and `none`. `implements(Trait, ..)` lets
/// the actor be reached as a `dyn Trait`. `crate = path` is for a renamed or re-exported netrole.
///
/// | `#[actor(..)]` | Meaning |
/// |---|---|
/// | `predicted` | Every client runs it ahead of the server, and rolls it back; see `Physics` |
/// | `predicted = on_touch` | A client does so for a while after its moves have touched it |
/// | `lendable` | `Server::lend` can let one client at a time write its fields |
/// | `since = 2`, `was = "OldName"`, `transient` | As for a field |
/// | `migrate = method` | Calls `method(&mut self, &mut Stored) -> Result<(), Mismatch>` on each that is loaded; see `save::Stored` |
#[proc_macro_derive(Actor, attributes(actor, replicate, persist))]
pub fn derive_actor(input: TokenStream) -> TokenStream {
    actor::expand(&syn::parse_macro_input!(input)).into()
}

/// Makes a struct or an enum a component that `netrole-bevy` can replicate. It needs `Default`.
///
/// A struct's fields take the options of an [`Actor`](macro@Actor)'s, and one without `#[replicate]` never leaves the
/// machine. An enum is sent whole, and needs `#[derive(Wire)]` too. There is no `notify`, `state` or `from = server`,
/// and the method of `validate` is `fn(&self, new: &T) -> bool`.
///
/// | `#[replicate(..)]` on the type | Meaning |
/// |---|---|
/// | `predict` | Predicted systems may insert and remove it, and all of its fields are `predict` |
/// | `crate = path` | For a renamed or re-exported netrole |
#[proc_macro_derive(Replicate, attributes(replicate))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    actor::component::expand(&syn::parse_macro_input!(input)).into()
}

/// Makes a struct or enum usable in a replicated field or an RPC argument.
///
/// Its fields take `#[wire(..)]` with `quantize`, `max_len`, `serde` or `with`, as in
/// `#[replicate(..)]`. The type takes `#[wire(crate = path)]`, for a renamed or re-exported
/// netrole.
///
/// | `#[wire(..)]` on a field or a variant | Meaning |
/// |---|---|
/// | `since = 2` | Added in that version of the game |
/// | `fallback = value` | What a field is where a peer or a save lacks it, if not its `Default`; the older variant that a peer gets for one that it lacks |
/// | `was = "old_name"` | Loaded from a save that has it under that name |
#[proc_macro_derive(Wire, attributes(wire))]
pub fn derive_wire(input: TokenStream) -> TokenStream {
    wire::expand(&syn::parse_macro_input!(input)).into()
}

/// Makes an actor's methods run where they belong. A type may have one such block.
///
/// A method that takes a `Cx` and has no attribute is skipped on simulated and dumb proxies, where
/// it returns `Default::default()`. See [`macro@rpc`], [`macro@simulated`] and [`macro@on`].
///
/// `#[methods(crate = path)]` is for a renamed or re-exported netrole.
#[proc_macro_attribute]
pub fn methods(options: TokenStream, item: TokenStream) -> TokenStream {
    methods::expand(options.into(), item.into()).into()
}

/// Inside `#[methods]`: calling the method sends it, or runs it if this is where it belongs.
///
/// | Option | Meaning |
/// |---|---|
/// | `server` | Called by the owning client, run on the server |
/// | `client` | Called on the server, run on the owning client |
/// | `multicast` | Called on the server, run there and on every client that has the actor |
/// | `reliable`, `unreliable` | Exactly once and in order, or at most once |
/// | `predicted` | In place of those, with `server`: also runs at once on the owner; once a tick |
/// | `missing = repeat`, `missing = default` | The server runs a missing move with the last or the default arguments |
/// | `wait = 0.1` | The seconds for which it first waits for that move |
/// | `forward` | A move's arguments go to the other clients, so that they can predict the actor |
/// | `validate = method` | The server first asks `method(&self, cx, &argument, ..) -> bool` |
/// | `skip_owner` | A multicast does not go to the owner |
/// | `timeout = 10.0` | The seconds that a caller waits for a result |
/// | `since = 2` | Added in that version of the game; it is not sent to older clients |
///
/// Arguments take `#[wire(..)]`. If the body returns an `R`, callers get a `Reply<R>`.
#[proc_macro_attribute]
pub fn rpc(_: TokenStream, item: TokenStream) -> TokenStream {
    methods::stray("rpc", item.into()).into()
}

/// Inside `#[methods]`: the method also runs on simulated proxies.
#[proc_macro_attribute]
pub fn simulated(_: TokenStream, item: TokenStream) -> TokenStream {
    methods::stray("simulated", item.into()).into()
}

/// Inside `#[methods]`: the runtime calls the method.
///
/// The events are `begin_play`, `tick`, `end_play`, `torn_off` and `owner_changed`; and, with a
/// pattern for the `state` field, `enter(..)`, `exit(..)` and `tick(..)`. An actor that is loaded from a
/// save gets `restore` in place of `begin_play`.
///
/// `#[on(timer)]` on a method `name` adds `name_after(&self, cx, delay, arguments..) -> Timer`. Unlike a closure's,
/// that timer is saved, with its `Wire` arguments. `#[on(timer, was = "old_name")]` loads a renamed one.
///
/// A method that takes an `Authority` runs on the server only. One that takes a `Cx` runs on the
/// owner too, and everywhere if it is `#[simulated]`.
#[proc_macro_attribute]
pub fn on(_: TokenStream, item: TokenStream) -> TokenStream {
    methods::stray("on", item.into()).into()
}
