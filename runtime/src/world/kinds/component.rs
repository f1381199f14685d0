//! The types of an engine's components and calls, from which those of its entities are made.

use std::any::{Any, TypeId};
use std::time::Duration;

use super::{Reach, RpcInfo, StandIn, Target};
use crate::prediction::{RewindHistory, SendTime};
use crate::schema::Erased;
use crate::smoothing::{Attachment, NewTrack, Overlay, new_track};
use crate::state::{Functions, Replicated, StructCodec, typed};
use crate::wire::{Exact, Malformed, Rule, Shape, Wire, short_type_name};
use crate::world::{Arguments, Incoming};

/// A component that can be replicated, in an engine that netrole has a plugin for. Implement it with
/// `#[derive(Replicate)]`.
// No method takes `self`: a prelude exports this trait, and would shadow the game's own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated",
    label = "needs `#[derive(Replicate)]`",
    note = "for another crate's component, use `replicate_with` and a struct of your own; for a relationship, use `replicate_relationship`"
)]
pub trait Replicate: Replicated + Default {
    #[doc(hidden)]
    type View: Overlay<Self>;
    #[doc(hidden)]
    type Rewound: Overlay<Self>;
    #[doc(hidden)]
    const REACH: Reach;
    #[doc(hidden)]
    const IS_PREDICTED: bool = false;

    #[doc(hidden)]
    fn validate(_component: &Self, _field: usize, _new: &dyn Any) -> bool {
        true
    }
}

type RecordRewind = fn(&mut RewindHistory, (&Erased, &StructCodec), Attachment, &SendTime);

/// One type of component in a schema.
pub struct ComponentType {
    pub(crate) name: String,
    /// Orders two types that share a name and a description.
    pub(super) path: &'static str,
    /// That of the game's component, which may be sent as another struct.
    pub(super) type_id: TypeId,
    pub(crate) codec: StructCodec,
    pub(super) functions: Functions,
    /// Predicted code may insert and remove it.
    pub(crate) is_predicted: bool,
    /// It is an input, so the owner of an entity that has it makes moves.
    pub(crate) has_moves: bool,
    pub(super) new_track: NewTrack,
    pub(in crate::world) validate: fn(&Erased, usize, &dyn Any) -> bool,
    pub(in crate::world) record_rewind: RecordRewind,
}

impl ComponentType {
    /// The component `C`, which is sent as an `S`.
    pub fn new<C: 'static, S: Replicate>() -> Self {
        let functions = Functions::of::<S>();
        Self {
            name: short_type_name::<C>(),
            path: std::any::type_name::<C>(),
            type_id: TypeId::of::<C>(),
            codec: StructCodec::new(functions),
            functions,
            is_predicted: S::IS_PREDICTED,
            has_moves: false,
            new_track: new_track::<S, S::View>,
            validate: |component, field, new| S::validate(typed(component), field, new),
            record_rewind: |history, (component, codec), attachment, time| {
                history.record::<S, S::Rewound>((typed(component), codec), attachment, time);
            },
        }
    }

    /// As an input, whose values go in moves.
    #[must_use]
    pub fn with_moves(self) -> Self {
        Self { has_moves: true, ..self }
    }

    /// Whether any field holds an entity.
    pub fn has_entities(&self) -> bool {
        self.codec.descriptor().entities != 0
    }

    /// Whether it is predicted, or any field is.
    pub fn has_predicted(&self) -> bool {
        self.is_predicted || self.codec.descriptor().predicted != 0
    }
}

/// One type of call or of input in a schema. It may be made on any entity.
#[derive(Clone, Copy)]
pub struct CallType {
    pub(crate) info: RpcInfo,
    pub(super) path: &'static str,
    pub(super) type_id: TypeId,
    pub(in crate::world) read: fn(&mut Incoming) -> Result<Box<Erased>, Malformed>,
    /// Writes an input's default.
    pub(in crate::world) write_default: Option<fn(&mut Arguments)>,
}

fn describe<T: Wire>(shape: &mut Shape) {
    shape.push("(");
    T::describe(Rule::new(Exact), shape);
    shape.push(")");
}

/// Without the path of its module. That of a type parameter stays, since the name must be static.
fn name_of<T>() -> &'static str {
    let path = std::any::type_name::<T>();
    let outer = path.split('<').next().unwrap_or(path);
    &path[outer.rfind(':').map_or(0, |colon| colon + 1)..]
}

impl CallType {
    /// A call whose only argument is a `T`.
    pub fn new<T: Wire + Send + Sync>(
        target: Target,
        is_reliable: bool,
        skips_owner: bool,
    ) -> Self {
        let info = RpcInfo {
            name: name_of::<T>(),
            target,
            is_reliable,
            is_predicted: false,
            is_forwarded: false,
            stand_in: None,
            skips_owner,
            needs_authority: false,
            reply_timeout: None,
            since: 1,
            describe: describe::<T>,
        };
        Self {
            info,
            path: std::any::type_name::<T>(),
            type_id: TypeId::of::<T>(),
            read: |call| {
                let value = call.take::<T, _>(Rule::new(Exact))?;
                call.finish().map(|()| Box::new(value) as Box<Erased>)
            },
            write_default: None,
        }
    }

    /// A reliable call that is answered with an `R`.
    pub fn with_reply<T: Wire + Send + Sync, R: Wire>(target: Target, timeout: Duration) -> Self {
        let mut call = Self::new::<T>(target, true, false);
        call.info.reply_timeout = Some(timeout);
        call.info.describe = |shape| {
            describe::<T>(shape);
            shape.push(" -> ");
            R::describe(Rule::new(Exact), shape);
        };
        call
    }

    /// An input. An engine steps all entities in each tick, so the server cannot wait for one that is late: it
    /// `repeats` the last, or takes the default.
    pub fn input<T: Wire + Default + Send + Sync>(repeats: bool, is_forwarded: bool) -> Self {
        let write_default: fn(&mut Arguments) =
            |arguments| arguments.put(Rule::new(Exact), &T::default());
        let mut call = Self::new::<T>(Target::Server, false, false);
        call.info.stand_in = Some(StandIn::new(0.0, (!repeats).then_some(write_default)));
        (call.info.is_predicted, call.info.is_forwarded) = (true, is_forwarded);
        Self { write_default: Some(write_default), ..call }
    }
}
