//! What a save has of an actor besides its fields. The names are in the file, so they must not change.

use std::time::Duration;

use crate::schema::{AnyId, Role, Settings};

#[derive(Clone, Copy, crate::Wire)]
pub(super) enum RemoteRole {
    None,
    Dumb,
    Simulated,
    Autonomous,
}

impl From<Role> for RemoteRole {
    fn from(role: Role) -> Self {
        match role {
            Role::None => Self::None,
            Role::DumbProxy => Self::Dumb,
            Role::SimulatedProxy => Self::Simulated,
            Role::AutonomousProxy | Role::Authority => Self::Autonomous,
        }
    }
}

impl From<RemoteRole> for Role {
    fn from(role: RemoteRole) -> Self {
        match role {
            RemoteRole::None => Self::None,
            RemoteRole::Dumb => Self::DumbProxy,
            RemoteRole::Simulated => Self::SimulatedProxy,
            RemoteRole::Autonomous => Self::AutonomousProxy,
        }
    }
}

#[derive(crate::Wire)]
pub(super) enum Tie {
    Owner(AnyId),
    Base(AnyId),
    /// Where its base was in the world, if that is not in the save.
    BasePose {
        location: Option<[f64; 3]>,
        rotation: Option<[f64; 4]>,
    },
    Instigator(AnyId),
    Group(u64),
    Facing([f64; 3]),
    TornOff,
    /// Its state has changed and its `exit` and `enter` methods have yet to run. These hooks were the ones
    /// that matched, each by its method and its place among that method's.
    Entered(Vec<(String, u8)>),
    Setting(Setting),
}

macro_rules! settings {
    ($($field:ident: $variant:ident($type:ty),)*) => {
        /// A setting that differs from its type's. The others follow the type, which a patch may change.
        #[derive(crate::Wire)]
        pub(super) enum Setting {
            $($variant($type),)*
        }

        impl Setting {
            pub(super) fn each_differing(own: &Settings, usual: &Settings, mut found: impl FnMut(Self)) {
                let Settings { $($field),* } = *own;
                $(if $field != usual.$field {
                    found(Self::$variant($field.into()));
                })*
            }

            pub(super) fn apply(&self, settings: &mut Settings) {
                match *self {
                    $(Self::$variant(value) => settings.$field = value.into(),)*
                }
            }
        }
    };
}

settings! {
    priority: Priority(f32),
    update_rate: UpdateRate(Option<f32>),
    cull_distance: CullDistance(Option<f32>),
    always_relevant: AlwaysRelevant(bool),
    owner_only: OwnerOnly(bool),
    temporary: Temporary(bool),
    optional: Optional(bool),
    dormant: Dormant(bool),
    hidden: Hidden(bool),
    blocks_players: BlocksPlayers(bool),
    audible_radius: AudibleRadius(Option<f32>),
    lifespan: Lifespan(Option<Duration>),
    remote_role: RemoteRole(RemoteRole),
}
