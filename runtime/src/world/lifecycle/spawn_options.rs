//! Sets an actor up before any of its code runs.

use std::fmt::{self, Debug};

use crate::schema::{AnyId, ClientId, Id, Settings};
use crate::world::{Actor, Error, Owner, World};

type SettingsChange = Box<dyn FnOnce(&mut Settings)>;

/// An actor's owner, groups, base and settings, for `spawn_with` and `place_with`.
///
/// They are in place before `begin_play`, so a call that it makes reaches only those who should have
/// the actor. After a plain `Server::spawn` it is too late for that.
///
/// ```
/// # use netrole::prelude::*;
/// use netrole::SpawnOptions;
///
/// #[derive(Actor, Default)]
/// struct Marker;
///
/// const RED_TEAM: u8 = 1;
/// let mut server = Server::new(&Schema::new("game").with::<Marker>(), ServerConfig::default());
/// let options = SpawnOptions::new().group(RED_TEAM).configure(|settings| settings.priority = 3.0);
/// let marker = server.spawn_with(Marker, options)?;
/// assert_eq!(server.settings_of(marker).map(|settings| settings.priority), Some(3.0));
/// # Ok::<(), netrole::Error>(())
/// ```
#[derive(Default)]
#[must_use]
#[doc(alias("FActorSpawnParameters", "SpawnActorDeferred"))]
pub struct SpawnOptions {
    owner: Option<Owner>,
    base: Option<AnyId>,
    instigator: Option<AnyId>,
    groups: Vec<u64>,
    overrides: Vec<(ClientId, bool)>,
    changes: Vec<SettingsChange>,
}

impl SpawnOptions {
    /// Options that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// As `set_owner`, except that `owner_changed` does not run.
    pub fn owner(self, owner: impl Into<Owner>) -> Self {
        Self { owner: Some(owner.into()), ..self }
    }

    /// As `attach`: the actor's `location` field is an offset from this base.
    pub fn base(self, base: impl Into<AnyId>) -> Self {
        Self { base: Some(base.into()), ..self }
    }

    /// As `set_instigator`.
    pub fn instigator(self, instigator: impl Into<AnyId>) -> Self {
        Self { instigator: Some(instigator.into()), ..self }
    }

    /// As `add_to_group`. Call it once for each group.
    pub fn group(mut self, group: impl Into<u64>) -> Self {
        self.groups.push(group.into());
        self
    }

    /// As `override_relevancy`. Call it once for each client.
    pub fn override_relevancy(mut self, client: ClientId, is_relevant: bool) -> Self {
        self.overrides.push((client, is_relevant));
        self
    }

    /// As `configure`: `change` is given the settings of the actor's type.
    pub fn configure(mut self, change: impl FnOnce(&mut Settings) + 'static) -> Self {
        self.changes.push(Box::new(change));
        self
    }

    /// Has `add` spawn or place an actor, unless these are bad, and applies them.
    pub(crate) fn add_to<A: Actor>(
        self,
        world: &mut World,
        add: impl FnOnce(&mut World) -> Result<Id<A>, Error>,
    ) -> Result<Id<A>, Error> {
        world.panics.check()?;
        let Self { owner, base, instigator, groups, overrides, changes } = self;
        let mut settings = A::SETTINGS;
        for change in changes {
            change(&mut settings);
        }
        if let Some(fault) = settings.fault() {
            return Err(Error::BadSettings(fault));
        }
        match owner {
            Some(_) if A::IS_LENDABLE => return Err(Error::Lendable(A::NAME)),
            Some(Owner::Client(client)) => _ = world.index_of(client)?,
            Some(Owner::Actor(actor)) => _ = world.slot(actor)?,
            None => {}
        }
        base.map(|base| world.slot(base)).transpose()?;
        overrides.iter().try_for_each(|(client, _)| world.index_of(*client).map(drop))?;

        // The batch defers `begin_play` until the options are applied.
        world.batch(|world| {
            let id = add(world)?;
            let slot = world.slot(id.any())?;
            world.configure(id.any(), |own| *own = settings)?;
            if let Some(owner) = owner {
                world.give_first_owner(slot, owner);
            }
            world.link_base(slot, base);
            if let Some(instigator) = instigator {
                world.set_instigator(slot, instigator);
            }
            for group in groups {
                world.set_in_group(slot, group, true);
            }
            for (client, is_relevant) in overrides {
                world.set_override(slot, client, Some(is_relevant));
            }
            Ok(id)
        })
    }
}

impl Debug for SpawnOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpawnOptions")
            .field("owner", &self.owner)
            .field("base", &self.base)
            .field("groups", &self.groups)
            .finish_non_exhaustive()
    }
}
