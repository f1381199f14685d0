//! An actor type with its Rust type erased.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::HashMap;

use super::EntityTypes;
use super::actor::Cast;
use crate::interest::Slot;
use crate::prediction::SendTime;
use crate::replication::PartType;
use crate::schema::{AnyId, Erased, FieldMask, Pose, Settings};
use crate::smoothing::{AnyTrack, EntityTrack, Projection, Track, Viewed};
use crate::state::{Bundle, ComponentIndex, Functions, StructCodec, typed, typed_mut};
use crate::wire::Shape;
use crate::world::moves::{record_rewind, seen_pose};
use crate::world::{
    Actor, Casts, Cx, Entry, Event, HookInfo, Methods, Predicted, Rpc, RpcInfo, World,
};

/// The name of every entity's type.
pub(crate) const ENTITY: &str = "Entity";

type SeenPose = fn(&World, Slot) -> Option<(Pose, Option<AnyId>)>;

/// Calls into one type's generated code.
#[derive(Clone, Copy)]
pub(crate) struct Dispatch {
    methods: Methods,
    pub(in crate::world) notify: fn(&mut Erased, &mut Cx, usize, Box<dyn Any>),
    pub(crate) validate: fn(&mut Erased, &mut Cx, usize, &dyn Any) -> bool,
    pub(in crate::world) record_rewind: fn(&mut Entry, &StructCodec, &SendTime),
    pub(in crate::world) seen_pose: SeenPose,
    track: fn(Option<f64>) -> Box<dyn AnyTrack>,
}

impl Dispatch {
    /// A type that has no use for a function gets one that all such types share.
    const fn of<A: Actor>() -> Self {
        fn notify<A: Actor>(actor: &mut Erased, cx: &mut Cx, field: usize, old: Box<dyn Any>) {
            A::notify(typed_mut(actor), &mut cx.retype(), field, old);
        }
        fn validate<A: Actor>(
            actor: &mut Erased,
            cx: &mut Cx,
            field: usize,
            new: &dyn Any,
        ) -> bool {
            A::validate(typed(actor), &mut cx.retype(), field, new)
        }
        fn track<A: Actor>(snap: Option<f64>) -> Box<dyn AnyTrack> {
            Box::new(Track::new(|actor| Some(A::View::of(actor.downcast_ref()?)), snap))
        }
        Self {
            methods: A::METHODS,
            notify: if A::REACH.notifies > 0 { notify::<A> } else { IDLE.notify },
            validate: if A::REACH.validators > 0 { validate::<A> } else { IDLE.validate },
            record_rewind: if A::Rewound::IS_EMPTY {
                IDLE.record_rewind
            } else {
                record_rewind::<A>
            },
            seen_pose: if A::Rewound::IS_EMPTY { IDLE.seen_pose } else { seen_pose::<A> },
            track: if A::View::IS_EMPTY { IDLE.track } else { track::<A> },
        }
    }

    pub(in crate::world) fn run_hook(&self, actor: &mut Erased, cx: &mut Cx, index: usize) {
        (self.methods.hooks[index].run)(actor, cx);
    }

    pub(in crate::world) fn is_in_state(&self, actor: &Erased, hook: usize) -> bool {
        self.methods.hooks[hook].state.is_none_or(|matches| matches(actor))
    }

    pub(in crate::world) fn rpc(&self, index: usize) -> &'static Rpc {
        &self.methods.rpcs[index]
    }
}

/// Of a type without notifies, validators, views or rewinding.
static IDLE: Dispatch = Dispatch {
    methods: Methods { rpcs: &[], hooks: &[] },
    notify: |_, _, _, _| (),
    validate: |_, _, _, _| true,
    record_rewind: |_, _, _| (),
    seen_pose: |_, _| None,
    track: |snap| Box::new(Track::new(|_| Some(()), snap)),
};

/// What is known of an actor type at compile time. It is a constant, so that all code that works on
/// it is compiled once and not for each of a game's types.
pub(super) struct Blueprint {
    name: &'static str,
    path: fn() -> &'static str,
    pub(super) type_id: TypeId,
    settings: Settings,
    predicted: Predicted,
    is_lendable: bool,
    functions: Functions,
    dispatch: Dispatch,
    casts: fn() -> HashMap<TypeId, Box<Erased>>,
}

impl Blueprint {
    pub(super) const fn of<A: Actor>() -> Self {
        fn casts<A: Actor>() -> HashMap<TypeId, Box<Erased>> {
            let mut casts = Casts { by_trait: HashMap::default(), actor: PhantomData };
            A::casts(&mut casts);
            casts.by_trait
        }
        Self {
            name: A::NAME,
            path: std::any::type_name::<A>,
            type_id: TypeId::of::<A>(),
            settings: A::SETTINGS,
            predicted: A::PREDICTED,
            is_lendable: A::IS_LENDABLE,
            functions: Functions::of::<A>(),
            dispatch: Dispatch::of::<A>(),
            casts: if A::HAS_CASTS { casts::<A> } else { HashMap::default },
        }
    }
}

pub(crate) struct Kind {
    pub(crate) name: &'static str,
    /// Orders two types that share a name and a description.
    pub(in crate::world) path: &'static str,
    pub(in crate::world) type_id: TypeId,
    pub(crate) settings: Settings,
    pub(crate) predicted: Predicted,
    pub(crate) is_lendable: bool,
    pub(crate) codec: StructCodec,
    pub(crate) rpcs: Arc<[RpcInfo]>,
    pub(in crate::world) hooks: Vec<HookInfo>,
    pub(in crate::world) has_states: bool,
    /// It has a predicted RPC.
    pub(crate) has_moves: bool,
    pub(super) has_forwarded_moves: bool,
    pub(crate) dispatch: Dispatch,
    casts: HashMap<TypeId, Box<Erased>>,
    /// For an entity, the types of component that have views.
    viewed: Option<Arc<[Viewed]>>,
    /// All that two builds must agree on, as names and their descriptions.
    pub(super) description: Vec<(String, String)>,
}

impl Kind {
    pub(super) fn new(blueprint: &Blueprint) -> Self {
        let Methods { rpcs, hooks } = blueprint.dispatch.methods;
        let mut kind = Self {
            name: blueprint.name,
            path: (blueprint.path)(),
            type_id: blueprint.type_id,
            settings: blueprint.settings,
            predicted: blueprint.predicted,
            is_lendable: blueprint.is_lendable,
            codec: StructCodec::new(blueprint.functions),
            rpcs: rpcs.iter().map(|rpc| rpc.info).collect(),
            hooks: hooks.iter().map(|hook| hook.info).collect(),
            has_states: hooks.iter().any(|hook| hook.state.is_some()),
            has_moves: rpcs.iter().any(|rpc| rpc.info.is_predicted),
            has_forwarded_moves: rpcs.iter().any(|rpc| rpc.info.is_forwarded),
            dispatch: blueprint.dispatch,
            casts: (blueprint.casts)(),
            viewed: None,
            description: Vec::new(),
        };
        kind.description = kind.describe();
        kind
    }

    /// That of the entities that have room for these components.
    pub(super) fn of_entity(types: &EntityTypes, components: &[ComponentIndex]) -> Self {
        Self {
            name: ENTITY,
            path: ENTITY,
            type_id: TypeId::of::<Bundle>(),
            settings: Settings::DEFAULT,
            predicted: Predicted::IfNamed,
            is_lendable: false,
            codec: types.codec_of(components),
            rpcs: Arc::clone(types.rpcs()),
            hooks: Vec::new(),
            has_states: false,
            has_moves: components.iter().any(|index| types.component(*index).has_moves),
            has_forwarded_moves: false,
            dispatch: IDLE,
            casts: HashMap::default(),
            viewed: Some(types.viewed()),
            description: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn is_entity(&self) -> bool {
        self.viewed.is_some()
    }

    /// Those for which an entity has room. An actor has none.
    pub(crate) fn components(&self) -> &[ComponentIndex] {
        self.codec.composition().map_or(&[], |composition| composition.components())
    }

    #[inline]
    pub(crate) fn part_type(&self) -> PartType<'_> {
        PartType { name: self.name, codec: &self.codec, has_moves: self.has_moves }
    }

    /// Such as `Pawn.health`.
    pub(crate) fn field_name(&self, field: usize) -> String {
        format!("{}.{}", self.name, self.codec.descriptor().names[field])
    }

    /// Such as `Pawn::fire`.
    pub(crate) fn rpc_name(&self, rpc: usize) -> String {
        format!("{}::{}", self.name, self.rpcs[rpc].name)
    }

    /// The fields that an owner changes ahead of the server.
    pub(crate) fn steered(&self) -> FieldMask {
        let descriptor = self.codec.descriptor();
        descriptor.from_owner | if self.has_moves { descriptor.predicted } else { 0 }
    }

    pub(crate) fn new_track(&self) -> Box<dyn AnyTrack> {
        match &self.viewed {
            Some(viewed) => Box::new(EntityTrack::new(Arc::clone(viewed))),
            None => (self.dispatch.track)(self.codec.descriptor().snap),
        }
    }

    /// The seconds between two updates of an actor that keeps changing, as far as a client can know.
    pub(crate) fn update_interval(&self, send_interval: f64) -> f64 {
        self.settings
            .update_rate
            .map_or(send_interval, |rate| send_interval.max(1.0 / f64::from(rate)))
    }

    pub(in crate::world) fn has_hooks(&self, event: Event) -> bool {
        self.hooks.iter().any(|hook| hook.event == event)
    }

    pub(in crate::world) fn cast<T: ?Sized + 'static>(&self) -> Option<&dyn Cast<T>> {
        self.casts.get(&TypeId::of::<T>())?.downcast_ref::<Box<dyn Cast<T>>>().map(|cast| &**cast)
    }

    fn describe(&self) -> Vec<(String, String)> {
        std::iter::once((self.name.to_owned(), "an actor".to_owned()))
            .chain(describe_fields(self.name, &self.codec))
            .chain(describe_rpcs(self.name, &self.rpcs))
            .collect()
    }
}

pub(super) fn describe_fields(
    type_name: &str,
    codec: &StructCodec,
) -> impl Iterator<Item = (String, String)> {
    let fields = codec.descriptor().names.iter().zip(&codec.descriptor().shapes);
    fields.map(move |(name, shape)| (format!("{type_name}.{name}"), shape.clone()))
}

pub(super) fn describe_rpcs(
    type_name: &str,
    rpcs: &[RpcInfo],
) -> impl Iterator<Item = (String, String)> {
    rpcs.iter().map(move |rpc| {
        let mut shape = Shape::default();
        let reliability = match (rpc.is_predicted, rpc.is_reliable) {
            (true, _) => "predicted",
            (_, true) => "reliable",
            _ => "unreliable",
        };
        shape.push(format!("{:?} {reliability} ", rpc.target).to_lowercase());
        (rpc.describe)(&mut shape);
        (format!("{type_name}::{}", rpc.name), shape.text)
    })
}
