//! How one actor is replicated.

use std::time::Duration;

use super::Role;

/// The options of `#[actor(..)]`. `configure` on a server or an `Authority` changes them per actor.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Its share of a short budget: twice the priority is twice the updates. The default is 1.
    pub priority: f32,
    /// The most updates a second.
    pub update_rate: Option<f32>,
    /// It is irrelevant to viewers further away than this.
    pub cull_distance: Option<f32>,
    /// Neither distance, sight, `hidden` nor `owner_only` keeps it from a client.
    pub always_relevant: bool,
    /// Only its owner gets it.
    pub owner_only: bool,
    /// It is sent once and then left to each client to simulate and destroy.
    pub temporary: bool,
    /// A client that has no bandwidth for it in its first 150 ms never gets it.
    pub optional: bool,
    /// Its changes are not looked for until it is woken or flushed.
    pub dormant: bool,
    /// It cannot be seen, so it is irrelevant unless it blocks players or is audible.
    pub hidden: bool,
    /// Players collide with it, so they need it even when it is hidden.
    pub blocks_players: bool,
    /// Viewers within this distance hear it, so they need it even when it is hidden.
    pub audible_radius: Option<f32>,
    /// It is destroyed this long after it is spawned, or after this setting changes.
    pub lifespan: Option<Duration>,
    /// The highest role that a client's copy has. Only the owner's is ever autonomous.
    pub remote_role: Role,
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Settings {
    #[doc(hidden)]
    pub const DEFAULT: Self = Self {
        priority: 1.0,
        update_rate: None,
        cull_distance: None,
        always_relevant: false,
        owner_only: false,
        temporary: false,
        optional: false,
        dormant: false,
        hidden: false,
        blocks_players: false,
        audible_radius: None,
        lifespan: None,
        remote_role: Role::AutonomousProxy,
    };

    /// What is wrong with these settings, if anything.
    pub(crate) const fn fault(&self) -> Option<&'static str> {
        const fn is_positive(number: Option<f32>) -> bool {
            !matches!(number, Some(number) if !(number > 0.0 && number.is_finite()))
        }
        Some(if !is_positive(Some(self.priority)) {
            "`priority` must be a finite number above zero"
        } else if !is_positive(self.update_rate) {
            "`update_rate` must be a finite number above zero"
        } else if !is_positive(self.cull_distance) {
            "`cull_distance` must be a finite number above zero"
        } else if !is_positive(self.audible_radius) {
            "`audible_radius` must be a finite number above zero"
        } else if matches!(self.remote_role, Role::Authority) {
            "`remote_role` cannot be `Authority`; tear the actor off instead"
        } else {
            return None;
        })
    }

    /// Evaluated at compile time, so a bad constant stops the build.
    #[doc(hidden)]
    pub const fn checked(self) -> Self {
        match self.fault() {
            Some(fault) => panic!("{}", fault),
            None => self,
        }
    }

    /// `Duration::from_secs_f64` is not `const`.
    #[doc(hidden)]
    pub const fn seconds(seconds: f64) -> Duration {
        assert!(seconds > 0.0 && seconds.is_finite(), "a time must be finite and above zero");
        Duration::from_nanos((seconds * 1e9) as u64)
    }

    pub(crate) fn role_for(&self, is_owner: bool) -> Role {
        match self.remote_role {
            Role::AutonomousProxy if !is_owner => Role::SimulatedProxy,
            role => role,
        }
    }
}
