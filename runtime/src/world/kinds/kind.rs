//! An actor type with its Rust type erased.

use std::any::{Any, TypeId};
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::HashMap;

use super::actor::Cast;
use super::saved::SavedField;
use super::{EntityTypes, Evolution, FieldLoader, Stored, TimerMethod};
use crate::interest::Slot;
use crate::prediction::SendTime;
use crate::replication::PartType;
use crate::schema::{AN_ACTOR, AnyId, Descriptor, Erased, FieldMask, Pose, Settings, fields_of};
use crate::smoothing::{AnyTrack, EntityTrack, Projection, Track, Viewed};
use crate::state::{Bundle, ComponentIndex, Functions, StructCodec, typed, typed_mut};
use crate::wire::{Saver, Version};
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
    pub(in crate::world) save: fn(&Erased, &mut Saver),
    load: fn(&mut Erased, &mut FieldLoader),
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
        fn save<A: Actor>(actor: &Erased, saver: &mut Saver) {
            A::__netrole_save(typed(actor), saver);
        }
        fn load<A: Actor>(actor: &mut Erased, fields: &mut FieldLoader) {
            A::__netrole_load(typed_mut(actor), fields);
        }
        let is_transient = A::__NETROLE_EVOLUTION.is_transient;
        Self {
            save: if is_transient { IDLE.save } else { save::<A> },
            load: if is_transient { IDLE.load } else { load::<A> },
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

    pub(in crate::world) fn timers(&self) -> &'static [TimerMethod] {
        self.methods.timers
    }

    pub(in crate::world) fn rpc(&self, index: usize) -> &'static Rpc {
        &self.methods.rpcs[index]
    }
}

/// Of a type without notifies, validators, views, rewinding or saved fields.
static IDLE: Dispatch = Dispatch {
    methods: Methods { rpcs: &[], hooks: &[], timers: &[] },
    save: |_, _| (),
    load: |_, _| (),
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
    evolution: Evolution,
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
            evolution: A::__NETROLE_EVOLUTION,
            functions: Functions::of::<A>(),
            dispatch: Dispatch::of::<A>(),
            casts: if A::HAS_CASTS { casts::<A> } else { HashMap::default },
        }
    }
}

/// A type as one version of the game has it.
pub(crate) struct Kind {
    /// `None` for an entity.
    blueprint: Option<&'static Blueprint>,
    pub(crate) name: &'static str,
    /// Orders two types that share a name and a description.
    pub(in crate::world) path: &'static str,
    pub(in crate::world) type_id: TypeId,
    pub(crate) settings: Settings,
    pub(crate) predicted: Predicted,
    pub(crate) is_lendable: bool,
    pub(crate) evolution: Evolution,
    /// Each `since` in the type, with the name of what has it.
    pub(super) additions: Vec<(u32, String)>,
    pub(crate) codec: StructCodec,
    /// With those of later versions, which have no number on the wire.
    pub(crate) rpcs: Arc<[RpcInfo]>,
    rpcs_changed_in: Vec<u32>,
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
    pub(super) fn new(blueprint: &'static Blueprint, version: Version) -> Self {
        let Methods { rpcs, hooks, .. } = blueprint.dispatch.methods;
        let known = || rpcs.iter().filter(|rpc| version.knows(rpc.info.since));
        let changed_in = |rpc: &RpcInfo| {
            let additions = rpc.shape(version).additions.into_iter().map(|(since, _)| since);
            additions.filter(|since| version.knows(*since)).fold(rpc.since, u32::max)
        };
        let mut kind = Self {
            blueprint: Some(blueprint),
            evolution: blueprint.evolution,
            additions: Vec::new(),
            name: blueprint.name,
            path: (blueprint.path)(),
            type_id: blueprint.type_id,
            settings: blueprint.settings,
            predicted: blueprint.predicted,
            is_lendable: blueprint.is_lendable,
            codec: StructCodec::at(blueprint.functions, version),
            rpcs: rpcs.iter().map(|rpc| rpc.info).collect(),
            rpcs_changed_in: rpcs.iter().map(|rpc| changed_in(&rpc.info)).collect(),
            hooks: hooks.iter().map(|hook| hook.info).collect(),
            has_states: hooks.iter().any(|hook| hook.state.is_some()),
            has_moves: known().any(|rpc| rpc.info.is_predicted),
            has_forwarded_moves: known().any(|rpc| rpc.info.is_forwarded),
            dispatch: blueprint.dispatch,
            casts: (blueprint.casts)(),
            viewed: None,
            description: Vec::new(),
        };
        (kind.description, kind.additions) = (kind.describe(), kind.find_additions());
        kind
    }

    /// The same type as `version` has it.
    pub(super) fn at(this: &Arc<Self>, version: Version) -> Arc<Self> {
        let differs = |(since, _): &(u32, _)| version.knows(*since) != this.version().knows(*since);
        match this.blueprint.filter(|_| this.additions.iter().any(differs)) {
            Some(blueprint) => Arc::new(Self::new(blueprint, version)),
            None => Arc::clone(this),
        }
    }

    fn find_additions(&self) -> Vec<(u32, String)> {
        let mut all = vec![(self.evolution.since, self.name.to_owned())];
        let in_fields = self.codec.descriptor().additions.iter();
        all.extend(in_fields.map(|(since, name)| (*since, format!("{name} in {}", self.name))));
        for (index, rpc) in self.rpcs.iter().enumerate() {
            all.push((rpc.since, self.rpc_name(index)));
            all.extend(rpc.shape(Version::NEWEST).additions);
        }
        all.retain(|(since, _)| *since > 1);
        all
    }

    /// It may be later than the version that was asked for, if the type is the same in both.
    #[inline]
    pub(crate) fn version(&self) -> Version {
        self.codec.descriptor().version
    }

    /// In the order of their numbers on the wire.
    pub(crate) fn known_rpcs(&self) -> impl Iterator<Item = &RpcInfo> {
        self.rpcs.iter().filter(|rpc| self.version().knows(rpc.since))
    }

    /// An RPC's number on the wire, if this version has it.
    #[inline]
    pub(crate) fn rpc_number(&self, index: usize) -> Option<usize> {
        if self.version() == Version::NEWEST {
            return Some(index);
        }
        let is_known = |rpc: &&RpcInfo| self.version().knows(rpc.since);
        self.rpcs.get(index).filter(is_known)?;
        Some(self.rpcs[..index].iter().filter(is_known).count())
    }

    /// The last version that has changed an RPC's signature, if this version has the RPC. Where two versions agree in
    /// that, they code its arguments alike.
    pub(crate) fn rpc_changed_in(&self, index: usize) -> Option<u32> {
        self.rpc_number(index).map(|_| self.rpcs_changed_in.get(index).copied().unwrap_or(1))
    }

    /// Undoes [`Self::rpc_number`]. A number that is out of range stays so.
    #[inline]
    pub(crate) fn rpc_index(&self, number: usize) -> usize {
        if self.version() == Version::NEWEST {
            return number;
        }
        let mut known =
            (0..self.rpcs.len()).filter(|index| self.version().knows(self.rpcs[*index].since));
        known.nth(number).unwrap_or(number.max(self.rpcs.len()))
    }

    /// In the order in which they are saved.
    pub(in crate::world) fn saved_fields(&self) -> Vec<SavedField> {
        let mut fields = Vec::new();
        (self.dispatch.load)(
            &mut *self.codec.default_actor(),
            &mut FieldLoader::describing(&mut fields),
        );
        fields
    }

    /// A new actor with the stored values. `places` has the place among them of each of [`Self::saved_fields`].
    pub(in crate::world) fn load(
        &self,
        places: &[Option<usize>],
        stored: &mut Stored,
    ) -> Box<Erased> {
        let mut actor = self.codec.default_actor();
        (self.dispatch.load)(&mut *actor, &mut FieldLoader::loading(places, stored));
        actor
    }

    /// That of the entities that have room for these components.
    pub(super) fn of_entity(types: &EntityTypes, components: &[ComponentIndex]) -> Self {
        Self {
            blueprint: None,
            evolution: Evolution { is_transient: true, ..Evolution::NONE },
            additions: Vec::new(),
            name: ENTITY,
            path: ENTITY,
            type_id: TypeId::of::<Bundle>(),
            settings: Settings::DEFAULT,
            predicted: Predicted::IfNamed,
            is_lendable: false,
            codec: types.codec_of(components),
            rpcs: Arc::clone(types.rpcs()),
            rpcs_changed_in: Vec::new(),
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

    /// For each hook, its method and its place among that method's hooks.
    pub(in crate::world) fn hook_names(&self) -> impl Iterator<Item = (&'static str, u8)> {
        let methods = self.hooks.chunk_by(|a, b| a.name == b.name);
        methods.flat_map(|hooks| hooks.iter().map(|hook| hook.name).zip(0..=u8::MAX))
    }

    pub(in crate::world) fn cast<T: ?Sized + 'static>(&self) -> Option<&dyn Cast<T>> {
        self.casts.get(&TypeId::of::<T>())?.downcast_ref::<Box<dyn Cast<T>>>().map(|cast| &**cast)
    }

    fn describe(&self) -> Vec<(String, String)> {
        std::iter::once((self.name.to_owned(), AN_ACTOR.to_owned()))
            .chain(describe_fields(self.name, &self.codec))
            .chain(describe_rpcs(self.name, self.known_rpcs(), self.version()))
            .collect()
    }
}

pub(super) fn describe_fields(
    type_name: &str,
    codec: &StructCodec,
) -> impl Iterator<Item = (String, String)> {
    let Descriptor { all, names, shapes, .. } = codec.descriptor();
    fields_of(*all)
        .map(move |field| (format!("{type_name}.{}", names[field]), shapes[field].clone()))
}

pub(super) fn describe_rpcs<'a>(
    type_name: &str,
    rpcs: impl IntoIterator<Item = &'a RpcInfo>,
    version: Version,
) -> impl Iterator<Item = (String, String)> {
    rpcs.into_iter().map(move |rpc| {
        let reliability = match (rpc.is_predicted, rpc.is_reliable) {
            (true, _) => "predicted",
            (_, true) => "reliable",
            _ => "unreliable",
        };
        let target = format!("{:?}", rpc.target).to_lowercase();
        (
            format!("{type_name}::{}", rpc.name),
            format!("{target} {reliability} {}", rpc.shape(version).text),
        )
    })
}
