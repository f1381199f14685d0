//! What the macros tell the runtime about a type.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::time::Duration;

use foldhash::HashMap;

use super::{Evolution, FieldLoader, TimerMethod};
use crate::schema::{Erased, MAX_FIELDS, Settings};
use crate::smoothing::Projection;
use crate::state::Replicated;
use crate::wire::{Malformed, Saver, Shape, SmallBytes, Version};
use crate::world::{Arguments, Cx, Incoming};

/// A replicated type. Implement it with `#[derive(Actor)]`.
// No method takes `self`: the prelude exports this trait, and would shadow the game's own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an actor",
    label = "needs `#[derive(Actor)]`"
)]
pub trait Actor: Replicated + Default + Send + Sync + 'static {
    /// A struct with the `interpolate` fields, as [`Client::view`](crate::Client::view) gives it.
    type View: Projection<Self> + std::fmt::Debug;
    /// A struct with the `rewind` fields, as [`Authority::rewound`](crate::Authority::rewound)
    /// gives it.
    type Rewound: Projection<Self>;

    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const SETTINGS: Settings;
    #[doc(hidden)]
    const METHODS: Methods;
    #[doc(hidden)]
    const REACH: Reach;
    #[doc(hidden)]
    const HAS_CASTS: bool = false;
    #[doc(hidden)]
    const PREDICTED: Predicted = Predicted::IfNamed;
    #[doc(hidden)]
    const IS_LENDABLE: bool = false;
    #[doc(hidden)]
    const __NETROLE_EVOLUTION: Evolution = Evolution::NONE;

    #[doc(hidden)]
    fn notify(_actor: &mut Self, _cx: &mut Cx<Self>, _field: usize, _old: Box<dyn Any>) {}

    #[doc(hidden)]
    fn validate(_actor: &Self, _cx: &mut Cx<Self>, _field: usize, _new: &dyn Any) -> bool {
        true
    }

    #[doc(hidden)]
    fn casts(_casts: &mut Casts<Self>) {}

    #[doc(hidden)]
    fn __netrole_save(_actor: &Self, _saver: &mut Saver) {}

    #[doc(hidden)]
    fn __netrole_load(_actor: &mut Self, _fields: &mut FieldLoader) {}
}

/// When a client runs one of the server's actors ahead of the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predicted {
    /// If the game asks for it.
    IfNamed,
    /// For a while after predicted code has touched it.
    OnTouch,
    /// For as long as it has the actor.
    Always,
}

/// Counts of a type's fields, with those of the structs that it flattens.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// Replicated fields.
    pub fields: usize,
    /// Fields marked `location`.
    pub locations: usize,
    /// Fields marked `velocity`.
    pub velocities: usize,
    /// Fields marked `rotation`.
    pub rotations: usize,
    /// Fields with a `notify`.
    pub notifies: usize,
    /// Fields with a `validate`.
    pub validators: usize,
}

impl Reach {
    /// Adds a flattened struct. Evaluated at compile time, so a clash stops the build.
    pub const fn embed<B: Actor>(self) -> Self {
        assert!(
            B::METHODS.rpcs.is_empty()
                && B::METHODS.hooks.is_empty()
                && B::METHODS.timers.is_empty(),
            "a flattened struct cannot have `#[rpc]` or `#[on]` methods; put them on the actor"
        );
        self.plus(B::REACH)
    }

    /// Adds a struct that a component flattens.
    pub const fn plus(self, other: Self) -> Self {
        let sum = Self {
            fields: self.fields + other.fields,
            locations: self.locations + other.locations,
            velocities: self.velocities + other.velocities,
            rotations: self.rotations + other.rotations,
            notifies: self.notifies + other.notifies,
            validators: self.validators + other.validators,
        };
        assert!(sum.fields <= MAX_FIELDS, "an actor can have 128 replicated fields at most");
        assert!(sum.locations <= 1, "an actor can have only one `location`");
        assert!(sum.velocities <= 1, "an actor can have only one `velocity`");
        assert!(sum.rotations <= 1, "an actor can have only one `rotation`");
        sum
    }
}

/// The contents of a `#[methods]` block. The actor's type is erased, so that the code which reads
/// them is compiled once.
#[derive(Clone, Copy, Debug)]
pub struct Methods {
    /// In the order of declaration.
    pub rpcs: &'static [Rpc],
    /// In the order of declaration.
    pub hooks: &'static [Hook],
    /// In the order of declaration.
    pub timers: &'static [TimerMethod],
}

impl Methods {
    /// Evaluated at compile time, so a clash stops the build.
    pub const fn check_lendable(self) {
        let mut rpc = 0;
        while rpc < self.rpcs.len() {
            assert!(
                !self.rpcs[rpc].info.is_predicted,
                "the holder of a `lendable` actor writes its fields, so it can have no `predicted` RPC"
            );
            rpc += 1;
        }
    }
}

/// Stands in for what `#[methods]` and `#[replicate(state)]` add to a type as inherent items, which
/// take precedence where they exist.
pub trait Fallback: Sized + 'static {
    /// A type without a `#[methods]` block.
    const __NETROLE_METHODS: Methods = Methods { rpcs: &[], hooks: &[], timers: &[] };

    /// A type without a state.
    fn __netrole_state(&self) -> &NoFieldIsMarkedState {
        &NoFieldIsMarkedState
    }
}

impl<A: 'static> Fallback for A {}

/// Its name is the message of the type error that a state hook then gets.
#[derive(Debug)]
pub struct NoFieldIsMarkedState;

/// Where an RPC runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// On the server.
    Server,
    /// On the owning client.
    Client,
    /// On the server and on every client that has the actor.
    Multicast,
}

/// The options of one `#[rpc]`.
#[derive(Clone, Copy, Debug)]
pub struct RpcInfo {
    /// The method's name.
    pub name: &'static str,
    /// Where it runs.
    pub target: Target,
    /// Whether it is `reliable`.
    pub is_reliable: bool,
    /// Whether it is `predicted`.
    pub is_predicted: bool,
    /// Whether it has `forward`.
    pub is_forwarded: bool,
    /// Its `missing` and `wait`.
    pub stand_in: Option<StandIn>,
    /// Whether it has `skip_owner`.
    pub skips_owner: bool,
    /// Whether its body takes an `Authority`.
    pub needs_authority: bool,
    /// How long a caller waits, if it returns a value.
    pub reply_timeout: Option<Duration>,
    /// Its `since`, or 1.
    pub since: u32,
    /// Describes its arguments and result.
    pub describe: fn(&mut Shape),
}

impl RpcInfo {
    /// Its arguments and its result, as `version` has them.
    pub(crate) fn shape(&self, version: Version) -> Shape {
        let mut shape = Shape::at(version);
        (self.describe)(&mut shape);
        shape
    }
}

/// What the server runs in place of a move that has not come.
#[derive(Clone, Copy, Debug)]
pub struct StandIn {
    wait: Duration,
    /// Writes the default arguments. Without it, the last ones are repeated.
    defaults: Option<fn(&mut Arguments)>,
}

impl StandIn {
    /// Evaluated at compile time, so a bad wait stops the build.
    pub const fn new(wait_seconds: f64, defaults: Option<fn(&mut Arguments)>) -> Self {
        assert!(
            wait_seconds >= 0.0 && wait_seconds < 1.0,
            "`wait` must be from 0 to under 1 second"
        );
        Self { wait: Duration::from_nanos((wait_seconds * 1e9) as u64), defaults }
    }

    pub(crate) fn wait(self) -> Duration {
        self.wait
    }

    pub(crate) fn repeats(self) -> bool {
        self.defaults.is_none()
    }

    pub(crate) fn default_arguments(self, version: Version) -> Option<SmallBytes> {
        let mut arguments = Arguments::at(version);
        self.defaults?(&mut arguments);
        Some(arguments.to_bytes())
    }
}

/// One `#[rpc]`.
#[derive(Debug)]
pub struct Rpc {
    /// Its place in the source, counting methods that `#[cfg]` removed.
    pub ordinal: usize,
    /// Its options.
    pub info: RpcInfo,
    /// Reads the arguments and runs the body.
    pub run: fn(&mut Erased, &mut Cx, &mut Incoming) -> Result<(), Malformed>,
}

/// When the runtime calls an `#[on]` method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The actor has appeared.
    BeginPlay,
    /// The actor has been loaded from a save.
    Restore,
    /// A fixed tick.
    Tick,
    /// The actor is about to go.
    EndPlay,
    /// The actor was torn off.
    TornOff,
    /// The client at the top of its owner chain changed.
    OwnerChanged,
    /// Its state began to match a pattern.
    Enter,
    /// Its state ceased to match a pattern.
    Exit,
}

/// The options of one `#[on]`.
#[derive(Clone, Copy, Debug)]
pub struct HookInfo {
    /// The method's name.
    pub name: &'static str,
    /// When it is called.
    pub event: Event,
    /// Whether it is `#[simulated]`.
    pub is_simulated: bool,
    /// Whether it takes an `Authority`.
    pub needs_authority: bool,
}

/// One `#[on]`.
#[derive(Debug)]
pub struct Hook {
    /// Its options.
    pub info: HookInfo,
    /// Whether the actor is in the state that the hook is for.
    pub state: Option<fn(&Erased) -> bool>,
    /// Calls the method.
    pub run: fn(&mut Erased, &mut Cx),
}

/// The traits of `#[actor(implements(..))]`.
#[derive(Debug)]
pub struct Casts<A> {
    pub(super) by_trait: HashMap<TypeId, Box<Erased>>,
    pub(super) actor: PhantomData<A>,
}

pub(crate) trait Cast<T: ?Sized>: Send + Sync {
    fn shared<'a>(&self, actor: &'a Erased) -> Option<&'a T>;
    fn exclusive<'a>(&self, actor: &'a mut Erased) -> Option<&'a mut T>;
}

struct Coercions<A, T: ?Sized>(fn(&A) -> &T, fn(&mut A) -> &mut T);

impl<A: 'static, T: ?Sized> Cast<T> for Coercions<A, T> {
    fn shared<'a>(&self, actor: &'a Erased) -> Option<&'a T> {
        actor.downcast_ref().map(self.0)
    }

    fn exclusive<'a>(&self, actor: &'a mut Erased) -> Option<&'a mut T> {
        actor.downcast_mut().map(self.1)
    }
}

impl<A: 'static> Casts<A> {
    /// Lets the actor be reached as a `T`.
    pub fn add<T: ?Sized + 'static>(
        &mut self,
        shared: fn(&A) -> &T,
        exclusive: fn(&mut A) -> &mut T,
    ) {
        let cast: Box<dyn Cast<T>> = Box::new(Coercions(shared, exclusive));
        self.by_trait.insert(TypeId::of::<T>(), Box::new(cast));
    }
}
