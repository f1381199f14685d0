//! The methods with which an app registers its types.

use std::any::{TypeId, type_name};

use bevy_app::App;
use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use bevy_transform::components::Transform;
use netrole::ecs::{CallType, ComponentType, Target};
use netrole::{Replicate, Wire};

use super::component_access::Mutability;
use super::{CallAccess, ComponentAccess, LocalHistories, Registry, relationship, transform};
use crate::calls::{Delivery, Request, To};

/// How the server treats an input. Start from `default()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct InputOptions {
    is_momentary: bool,
    is_forwarded: bool,
}

impl InputOptions {
    /// In a tick whose input has not come, the server takes the default. Otherwise it repeats the last for up to a
    /// second, which suits a stick and not a trigger.
    pub fn momentary(self) -> Self {
        Self { is_momentary: true, ..self }
    }

    /// Passes the input on to the other clients that have its entity, for those that predict it.
    pub fn forwarded(self) -> Self {
        Self { is_forwarded: true, ..self }
    }
}

/// What is sent for an input as a component.
#[derive(Replicate, Default)]
struct Presence;

/// Says what a game sends. A server and its clients must register the same, in any order.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// #[derive(Component, Replicate, Default)]
/// struct Health(#[replicate] u8);
///
/// #[derive(Resource, Replicate, Default)]
/// struct Score(#[replicate] u32);
///
/// #[derive(Component, Wire, Default)]
/// struct Stick(#[wire(quantize(range = -1.0..=1.0, bits = 6))] Vec2);
///
/// App::new()
///     .add_plugins(NetrolePlugin::new("game"))
///     .replicate_transform()
///     .replicate::<Health>()
///     .replicate_resource::<Score>()
///     .add_input::<Stick>();
/// ```
///
/// # Panics
///
/// Each method panics if its type has been registered in another way, or if a server or a client has started.
pub trait NetAppExt {
    /// Sends a component of each [`Replicated`](crate::Replicated) entity that has one. An immutable one must be `Clone`.
    fn replicate<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability: Mutability<C>> + Replicate;

    /// Sends another crate's component as the game's own struct `S`. What the conversions leave out of a `C` is lost
    /// each time that it is written.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// #[derive(Replicate, Default)]
    /// struct Label(#[replicate(max_len = 32)] String);
    ///
    /// impl From<&Name> for Label {
    ///     fn from(name: &Name) -> Self {
    ///         Self(name.to_string())
    ///     }
    /// }
    ///
    /// impl From<Label> for Name {
    ///     fn from(label: Label) -> Self {
    ///         Self::new(label.0)
    ///     }
    /// }
    ///
    /// App::new().replicate_with::<Name, Label>();
    /// ```
    #[doc(alias("replicate_as"))]
    fn replicate_with<C, S>(&mut self) -> &mut Self
    where
        C: Component<Mutability: Mutability<C>>,
        S: Replicate + for<'a> From<&'a C> + Into<C>;

    /// Sends `Transform`, to a thousandth of a unit and 12 bits for each axis of the rotation. It is the entity's
    /// `location` and `rotation`, and all of it is `predict`, `interpolate` and `rewind`.
    fn replicate_transform(&mut self) -> &mut Self;

    /// Sends a resource to every client, for as long as the server has it.
    fn replicate_resource<R: Resource<Mutability = Mutable> + Replicate>(&mut self) -> &mut Self;

    /// Sends the target of a relationship. A client has the relationship while it has both entities. `ChildOf` is
    /// always sent, so this does nothing for it.
    fn replicate_relationship<R: Relationship>(&mut self) -> &mut Self;

    /// Lets a `T` be sent with [`call`](crate::NetEntityCommands::call).
    #[doc(alias("add_client_event", "add_server_event", "register_message", "rpc"))]
    fn add_call<T: Wire + Send + Sync>(&mut self, to: To, delivery: Delivery) -> &mut Self;

    /// The same for a reliable call that is answered.
    ///
    /// # Panics
    ///
    /// Unless it goes to the server or to the owner.
    fn add_request<T: Request>(&mut self, to: To) -> &mut Self;

    /// Makes a component an input, which the server puts on the entities that clients steer.
    ///
    /// The owner writes it at any time, and its value at the end of each `FixedMain` is that tick's. While
    /// [`Simulate`](crate::Simulate) runs, it has the tick's value on the owner and on the server, as it was sent. An
    /// entity that has an input is predicted by its owner. One may take 64 bytes.
    fn add_input<I: Component<Mutability = Mutable> + Wire + Default>(&mut self) -> &mut Self {
        self.add_input_with::<I>(InputOptions::default())
    }

    /// [`Self::add_input`], with options.
    fn add_input_with<I: Component<Mutability = Mutable> + Wire + Default>(
        &mut self,
        options: InputOptions,
    ) -> &mut Self;

    /// Has a rollback restore a component that is not sent, on each [`Simulated`](crate::Simulated) entity. The server
    /// never corrects it.
    #[doc(alias("add_rollback"))]
    fn roll_back<C: Component<Mutability = Mutable> + Clone>(&mut self) -> &mut Self;

    /// The same for a resource, such as a physics engine's contacts.
    fn roll_back_resource<R: Resource<Mutability = Mutable> + Clone>(&mut self) -> &mut Self;
}

#[track_caller]
fn add_component<C: 'static>(
    app: &mut App,
    form: String,
    of: ComponentType,
    access: fn(&mut World) -> ComponentAccess,
) -> &mut App {
    let world = app.world_mut();
    if world.get_resource_or_init::<Registry>().admit::<C>(false, form) {
        let access = ComponentAccess { has_entities: of.has_entities(), ..access(world) };
        world.resource_mut::<Registry>().components.push((TypeId::of::<C>(), of, access));
    }
    app
}

#[track_caller]
fn add_call<T: 'static>(app: &mut App, form: String, of: CallType, access: CallAccess) -> &mut App {
    let mut registry = app.world_mut().get_resource_or_init::<Registry>();
    if registry.admit::<T>(true, form) {
        registry.calls.push((TypeId::of::<T>(), of, access));
    }
    app
}

fn target(to: To) -> Target {
    match to {
        To::Server => Target::Server,
        To::Owner => Target::Client,
        To::All | To::AllButOwner => Target::Multicast,
    }
}

impl NetAppExt for App {
    #[track_caller]
    fn replicate<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability: Mutability<C>> + Replicate,
    {
        add_component::<C>(
            self,
            "a component".into(),
            ComponentType::new::<C, C>(),
            ComponentAccess::own::<C>,
        )
    }

    #[track_caller]
    fn replicate_with<C, S>(&mut self) -> &mut Self
    where
        C: Component<Mutability: Mutability<C>>,
        S: Replicate + for<'a> From<&'a C> + Into<C>,
    {
        let form = format!("a `{}`", type_name::<S>());
        add_component::<C>(
            self,
            form,
            ComponentType::new::<C, S>(),
            ComponentAccess::converted::<C, S>,
        )
    }

    #[track_caller]
    fn replicate_transform(&mut self) -> &mut Self {
        self.replicate_with::<Transform, transform::SentTransform>()
    }

    #[track_caller]
    fn replicate_resource<R: Resource<Mutability = Mutable> + Replicate>(&mut self) -> &mut Self {
        add_component::<R>(
            self,
            "a resource".into(),
            ComponentType::new::<R, R>(),
            ComponentAccess::resource::<R>,
        )
    }

    #[track_caller]
    fn replicate_relationship<R: Relationship>(&mut self) -> &mut Self {
        if TypeId::of::<R>() == TypeId::of::<ChildOf>() {
            return self;
        }
        let of = ComponentType::new::<R, relationship::Link>();
        add_component::<R>(self, "a relationship".into(), of, relationship::access::<R>)
    }

    #[track_caller]
    fn add_call<T: Wire + Send + Sync>(&mut self, to: To, delivery: Delivery) -> &mut Self {
        let of =
            CallType::new::<T>(target(to), delivery == Delivery::Reliable, to == To::AllButOwner);
        add_call::<T>(self, format!("a call ({to:?}, {delivery:?})"), of, CallAccess::call::<T>(to))
    }

    #[track_caller]
    fn add_request<T: Request>(&mut self, to: To) -> &mut Self {
        let name = type_name::<T>();
        assert!(
            matches!(to, To::Server | To::Owner),
            "`{name}` has one reply, so it must go to the server or the owner"
        );
        let of = CallType::with_reply::<T, T::Reply>(target(to), T::TIMEOUT);
        add_call::<T>(self, format!("a request ({to:?})"), of, CallAccess::request::<T>(to))
    }

    #[track_caller]
    fn add_input_with<I: Component<Mutability = Mutable> + Wire + Default>(
        &mut self,
        options: InputOptions,
    ) -> &mut Self {
        let of = ComponentType::new::<I, Presence>().with_moves();
        add_component::<I>(self, "an input".into(), of, ComponentAccess::input::<I, Presence>);
        let of = CallType::input::<I>(!options.is_momentary, options.is_forwarded);
        add_call::<I>(self, format!("an input ({options:?})"), of, CallAccess::input::<I>())
    }

    fn roll_back<C: Component<Mutability = Mutable> + Clone>(&mut self) -> &mut Self {
        LocalHistories::add_component::<C>(self.world_mut());
        self
    }

    fn roll_back_resource<R: Resource<Mutability = Mutable> + Clone>(&mut self) -> &mut Self {
        LocalHistories::add_resource::<R>(self.world_mut());
        self
    }
}
