//! Calls, as the game names and observes them.

use std::ops::Deref;
use std::time::Duration;

use bevy_ecs::prelude::*;
use netrole::{ReplyError, Wire};

/// Where a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// From the client that owns the entity, to the server.
    Server,
    /// From the server, to the client that owns the entity.
    Owner,
    /// From the server, to every client that has the entity.
    All,
    /// The same, but not to the owner, which may have predicted it.
    AllButOwner,
}

/// What becomes of a call on a bad network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// It arrives once, in order with all other reliable calls, and no earlier than the state of its entity.
    Reliable,
    /// It arrives at most once.
    Unreliable,
}

/// A call that is answered. Register it with [`add_request`](crate::NetAppExt::add_request).
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// #[derive(Wire)]
/// struct AskPrice(u8);
///
/// impl Request for AskPrice {
///     type Reply = u32;
/// }
///
/// App::new()
///     .add_request::<AskPrice>(To::Server)
///     .add_observer(|mut ask: On<FromClient<AskPrice>>| {
///         let price = 10 * u32::from(ask.call.0);
///         ask.reply(price);
///     })
///     .add_observer(|replied: On<Replied<AskPrice>>| println!("{:?}", replied.result));
/// ```
pub trait Request: Wire + Send + Sync {
    /// The answer.
    type Reply: Wire + Send + Sync;

    /// How long the caller waits for it.
    const TIMEOUT: Duration = Duration::from_secs(10);
}

type AnyReply = Option<Box<dyn std::any::Any + Send + Sync>>;

/// On the server: a client has made a call on an entity that it owns. It dereferences to the call.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// #[derive(Wire)]
/// struct Say(#[wire(max_len = 120)] String);
///
/// fn log_chat(said: On<FromClient<Say>>) {
///     println!("{} says {:?}", said.client, said.call.0);
/// }
/// ```
#[derive(EntityEvent, Debug)]
#[doc(alias("rpc", "message"))]
pub struct FromClient<T: Send + Sync + 'static> {
    /// The entity that it was made on. For a call without one, it is the client's.
    pub entity: Entity,
    /// The caller's entity.
    pub client: Entity,
    /// What the client sent. It is a stranger's word: check it.
    pub call: T,
    pub(crate) reply: AnyReply,
}

/// On a client: the server has made a call on an entity. It dereferences to the call.
#[derive(EntityEvent, Debug)]
pub struct FromServer<T: Send + Sync + 'static> {
    /// The entity that it was made on.
    pub entity: Entity,
    /// What the server sent.
    pub call: T,
    pub(crate) reply: AnyReply,
}

/// A [`Request`] has been answered, or never will be.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct Replied<T: Request> {
    /// The entity that it was made on, which may have gone since.
    pub entity: Entity,
    /// What was asked.
    pub request: T,
    /// The answer. It is `Refused` if no observer gave one.
    pub result: Result<T::Reply, ReplyError>,
}

macro_rules! received {
    ($($event:ident),*) => {$(
        impl<T: Send + Sync> Deref for $event<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.call
            }
        }

        impl<T: Request> $event<T> {
            /// Answers the request. If several observers do, the last counts.
            pub fn reply(&mut self, reply: T::Reply) {
                self.reply = Some(Box::new(reply));
            }
        }
    )*};
}

received!(FromClient, FromServer);
