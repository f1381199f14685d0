//! What a type saves, and how stored fields reach an actor of this build.

use std::fmt::{self, Debug};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::schema::Erased;
use crate::wire::{Exact, Loader, Mismatch, Rule, Saved, Serde, Shape, Wire};

type Migrate = fn(&mut Erased, &mut Stored) -> Result<(), Mismatch>;

/// The options of `#[actor(..)]` that concern other versions of the game.
#[derive(Clone, Copy, Debug)]
pub struct Evolution {
    /// Its `since`, or 1.
    pub since: u32,
    /// Whether it is `transient`.
    pub is_transient: bool,
    /// Its former names.
    pub was: &'static [&'static str],
    /// Its `migrate`.
    pub migrate: Option<Migrate>,
}

impl Evolution {
    /// That of a type without any of these options.
    pub const NONE: Self = Self { since: 1, is_transient: false, was: &[], migrate: None };

    /// Evaluated at compile time, so a clash stops the build.
    pub const fn check_flattened(self) {
        assert!(
            self.since == 1 && !self.is_transient && self.migrate.is_none(),
            "a flattened struct cannot have `since`, `transient` or `migrate`; put them on its fields, or on the actor"
        );
    }
}

/// One field that a type saves.
pub(crate) struct SavedField {
    /// The present one and then the former ones, each with the path of a flattened struct.
    pub(crate) names: Vec<String>,
    pub(crate) shape: Shape,
}

enum Outcome {
    Unread,
    /// With the members inside it for which there is no place now.
    Loaded(Vec<String>),
    Failed(Mismatch),
    /// The game has seen to it.
    Taken,
}

/// One actor's fields as a save has them, for the method that `#[actor(migrate = ..)]` names.
///
/// That method runs on each actor that is loaded, after the fields that still fit have been set. A stored field
/// that it takes is its business, and is neither reported as dropped nor an error.
///
/// ```
/// # use netrole::prelude::*;
/// use netrole::save::{Mismatch, Stored};
///
/// #[derive(Actor, Default)]
/// #[actor(migrate = upgrade)]
/// struct Wall {
///     /// From 0 to 1. Version 1 had `hit_points`, from 0 to 200.
///     #[replicate(since = 2)]
///     health: f32,
/// }
///
/// impl Wall {
///     fn upgrade(&mut self, stored: &mut Stored) -> Result<(), Mismatch> {
///         if let Some(hit_points) = stored.take::<u8>("hit_points")? {
///             self.health = f32::from(hit_points) / 200.0;
///         }
///         Ok(())
///     }
/// }
/// ```
pub struct Stored<'a> {
    version: u32,
    loader: Loader<'a>,
    type_name: &'a str,
    names: &'a [String],
    values: Vec<Saved>,
    outcomes: Vec<Outcome>,
}

impl<'a> Stored<'a> {
    /// It serves for all actors of one save in turn.
    pub(crate) fn new(version: u32, loader: Loader<'a>) -> Self {
        Self {
            version,
            loader,
            type_name: "",
            names: &[],
            values: Vec::new(),
            outcomes: Vec::new(),
        }
    }

    /// The [version](crate::Schema::version) of the game that wrote the save.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The name that the actor's type had in the save, which tells apart types that have become one.
    pub fn type_name(&self) -> &str {
        self.type_name
    }

    /// The field that was stored as `name`, if there is one. `T` may be a type that is kept only for old saves.
    ///
    /// # Errors
    ///
    /// If the stored value is no `T`.
    pub fn take<T: Wire>(&mut self, name: &str) -> Result<Option<T>, Mismatch> {
        self.take_by(Rule::new(Exact), name)
    }

    /// [`Self::take`] for a field that had the option `serde`.
    ///
    /// # Errors
    ///
    /// If the stored value is no `T`.
    pub fn take_serde<T: Serialize + DeserializeOwned + 'static>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, Mismatch> {
        self.take_by(Rule::new(Serde), name)
    }

    /// Gives up a stored field on purpose. If it did not fit, the actor has its default.
    pub fn discard(&mut self, name: &str) {
        if let Some(place) = self.place_of(name) {
            self.outcomes[place] = Outcome::Taken;
        }
    }

    fn place_of(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|other| other == name)
    }

    fn take_by<T: Wire<Q>, Q: Copy>(
        &mut self,
        rule: Rule<Q>,
        name: &str,
    ) -> Result<Option<T>, Mismatch> {
        let Some(place) = self.place_of(name) else { return Ok(None) };
        let value = T::read_saved(rule, &self.values[place], &mut self.loader);
        self.loader.take_dropped();
        if value.is_ok() {
            self.outcomes[place] = Outcome::Taken;
        }
        value.map(Some).map_err(|reason| Mismatch::new(format!("in `{name}`, {reason}")))
    }

    pub(crate) fn loader_mut(&mut self) -> &mut Loader<'a> {
        &mut self.loader
    }

    /// Starts on an actor that has a value for each name.
    pub(crate) fn begin(&mut self, type_name: &'a str, names: &'a [String], values: Vec<Saved>) {
        self.type_name = type_name;
        self.outcomes.clear();
        self.outcomes.resize_with(values.len(), || Outcome::Unread);
        (self.names, self.values) = (names, values);
    }

    /// Gives `note_dropped` each name that was not loaded. The error has the field that does not fit.
    pub(crate) fn finish(
        &mut self,
        type_name: &str,
        mut note_dropped: impl FnMut(String),
    ) -> Result<(), (String, Mismatch)> {
        for (name, outcome) in self.names.iter().zip(self.outcomes.drain(..)) {
            match outcome {
                Outcome::Unread => note_dropped(format!("{type_name}.{name}")),
                Outcome::Loaded(dropped) => dropped.into_iter().for_each(&mut note_dropped),
                Outcome::Failed(mismatch) => return Err((format!("{type_name}.{name}"), mismatch)),
                Outcome::Taken => {}
            }
        }
        Ok(())
    }
}

impl Debug for Stored<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stored")
            .field("version", &self.version)
            .field("names", &self.names)
            .finish_non_exhaustive()
    }
}

enum Task<'a, 'b> {
    /// With the path of the flattened struct that is being described.
    Describe(&'a mut Vec<SavedField>, String),
    /// For each field that is still to come, its place among the stored ones.
    Load(&'a [Option<usize>], &'a mut Stored<'b>),
}

/// Is given each saved field of a struct, in the order in which they are saved.
pub struct FieldLoader<'a, 'b>(Task<'a, 'b>);

impl<'a, 'b> FieldLoader<'a, 'b> {
    /// One that lists the fields, and leaves them alone.
    pub(super) fn describing(fields: &'a mut Vec<SavedField>) -> Self {
        Self(Task::Describe(fields, String::new()))
    }

    pub(super) fn loading(places: &'a [Option<usize>], stored: &'a mut Stored<'b>) -> Self {
        Self(Task::Load(places, stored))
    }

    /// Takes the next field. One that is not stored, or does not fit, keeps its value.
    #[inline(never)]
    pub fn get<T: Wire<Q>, Q: Copy>(&mut self, names: &[&str], rule: Rule<Q>, value: &mut T) {
        self.visit(names, &|shape| T::describe(rule, shape), &mut |saved, loader| {
            T::read_saved(rule, saved, loader).map(|loaded| *value = loaded)
        });
    }

    fn visit(
        &mut self,
        names: &[&str],
        describe: &dyn Fn(&mut Shape),
        load: &mut dyn FnMut(&Saved, &mut Loader) -> Result<(), Mismatch>,
    ) {
        match &mut self.0 {
            Task::Describe(fields, prefix) => {
                let mut shape = Shape::default();
                describe(&mut shape);
                let names = names.iter().map(|name| format!("{prefix}{name}")).collect();
                fields.push(SavedField { names, shape });
            }
            Task::Load(places, stored) => {
                let Some(&Some(place)) = places.split_off_first() else { return };
                let outcome = load(&stored.values[place], &mut stored.loader);
                let dropped = stored.loader.take_dropped();
                stored.outcomes[place] =
                    outcome.map_or_else(Outcome::Failed, |()| Outcome::Loaded(dropped));
            }
        }
    }

    /// Takes the fields of a struct that the type holds in its field `name`, with `flatten`.
    pub fn flatten(&mut self, name: &str, load: &mut dyn FnMut(&mut Self)) {
        let Task::Describe(_, prefix) = &mut self.0 else { return load(self) };
        let outer = prefix.len();
        prefix.extend([name, "."]);
        load(self);
        if let Task::Describe(_, prefix) = &mut self.0 {
            prefix.truncate(outer);
        }
    }
}
