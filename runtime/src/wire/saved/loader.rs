//! Reads saved values into the types of this build.

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;

use foldhash::HashMap;

use super::{Names, Saved, as_record, show_saved};
use crate::wire::{Rule, Wire, short_type_name};

/// The most characters of a stored value that an error quotes.
const MAX_QUOTED: usize = 60;

/// Why a stored value cannot be what the game now has in its place.
///
/// `Display` escapes what it quotes from the file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Mismatch(String);

impl Mismatch {
    /// For a `migrate` method that can make nothing of what was stored.
    pub fn new(reason: impl Into<String>) -> Self {
        Self(reason.into())
    }
}

/// What all values of one save share while they are loaded.
#[derive(Debug)]
pub struct Loader<'a> {
    names: &'a [Names],
    /// By their stored numbers, what the save's timers are called now.
    timers: HashMap<u64, (u64, u64)>,
    /// Members for which the game's types no longer have a place, once for each value.
    dropped: Vec<String>,
}

impl<'a> Loader<'a> {
    pub(crate) fn new(names: &'a [Names]) -> Self {
        Self { names, timers: HashMap::default(), dropped: Vec::new() }
    }

    pub(crate) fn add_timer(&mut self, stored: u64, key: (u64, u64)) {
        self.timers.insert(stored, key);
    }

    pub(crate) fn timer(&self, stored: u64) -> Option<(u64, u64)> {
        self.timers.get(&stored).copied()
    }

    pub(crate) fn note_dropped(&mut self, name: String) {
        self.dropped.push(name);
    }

    pub(crate) fn take_dropped(&mut self) -> Vec<String> {
        std::mem::take(&mut self.dropped)
    }

    #[cold]
    pub(crate) fn mismatch(&self, saved: &Saved, wanted: impl Display) -> Mismatch {
        let shown = show_saved(saved, self.names, &|number| number.to_string()).to_string();
        let quoted: String = shown.chars().take(MAX_QUOTED).collect();
        let dots = if quoted.len() < shown.len() { ".." } else { "" };
        Mismatch(format!("{quoted}{dots} was stored, which is no `{wanted}`"))
    }

    /// The error for a value that is no `T`.
    #[cold]
    pub fn is_no<T>(&self, saved: &Saved) -> Mismatch {
        self.mismatch(saved, short_type_name::<T>())
    }

    /// The elements of a list, an array or a tuple, which is to become a `T`.
    pub(crate) fn elements<'b, T>(&self, saved: &'b Saved) -> Result<Cow<'b, [Saved]>, Mismatch> {
        match saved {
            Saved::Array(elements) => Ok(elements.into()),
            Saved::Bytes(bytes) => Ok(bytes.iter().copied().map(Saved::from).collect()),
            _ => Err(self.is_no::<T>(saved)),
        }
    }

    /// The number inside a `tag`.
    pub(crate) fn tagged_number<T>(&self, saved: &Saved, tag: u64) -> Result<u64, Mismatch> {
        let inner = saved.as_tag().filter(|(found, _)| *found == tag);
        let number = inner.and_then(|(_, number)| number.as_integer()?.try_into().ok());
        number.ok_or_else(|| self.is_no::<T>(saved))
    }

    /// Starts on a struct or an enum called `type_name`.
    pub fn record<'b>(
        &self,
        type_name: &'static str,
        saved: &'b Saved,
    ) -> Result<Members<'b>, Mismatch>
    where
        'a: 'b,
    {
        let (names, values) =
            as_record(saved, self.names).ok_or_else(|| self.mismatch(saved, type_name))?;
        Ok(Members { type_name, names, values, is_taken: vec![false; values.len()], position: 0 })
    }
}

/// The stored members of one struct or variant. They are asked for in the order of declaration.
#[derive(Debug)]
pub struct Members<'a> {
    type_name: &'static str,
    names: &'a Names,
    values: &'a [Saved],
    is_taken: Vec<bool>,
    position: usize,
}

impl<'a> Members<'a> {
    /// Empty for a struct.
    pub fn variant(&self) -> &'a str {
        &self.names.variant
    }

    fn path(&self, member: &str, position: usize) -> String {
        let variant = if self.variant().is_empty() { "" } else { "::" };
        let member = if member.is_empty() { position.to_string() } else { member.to_owned() };
        format!("{}{variant}{}.{member}", self.type_name, self.variant())
    }

    /// The next member, by the first of its `names` that is stored. An empty name stands for its position.
    fn next(&mut self, names: &[&str]) -> Option<&'a Saved> {
        let stored = &self.names.members;
        let place = names.iter().find_map(|name| match *name {
            "" => stored.get(self.position).is_some_and(String::is_empty).then_some(self.position),
            name => stored.iter().position(|other| other == name),
        });
        self.position += 1;
        self.is_taken[place?] = true;
        Some(&self.values[place?])
    }

    /// Loads the next member. One that was not stored gets the value of `fill`.
    #[inline(never)]
    pub fn take<T: Wire<Q>, Q: Copy>(
        &mut self,
        names: &[&str],
        rule: Rule<Q>,
        fill: fn() -> Option<T>,
        loader: &mut Loader,
    ) -> Result<T, Mismatch> {
        match self.next(names) {
            Some(saved) => T::read_saved(rule, saved, loader),
            None => fill().ok_or_else(|| self.unfilled(names[0])),
        }
    }

    #[cold]
    fn unfilled(&self, member: &str) -> Mismatch {
        let path = self.path(member, self.position - 1);
        Mismatch(format!(
            "`{}` was not stored and its type has no `Default`; give it `#[wire(fallback = ..)]`",
            path.escape_debug()
        ))
    }

    /// Notes the members that were not taken.
    pub fn finish(self, loader: &mut Loader) {
        for (position, name) in self.names.members.iter().enumerate() {
            if !self.is_taken[position] {
                loader.note_dropped(self.path(name, position));
            }
        }
    }
}

/// Gives a member's `Default`, and otherwise that of [`NoFiller`].
#[derive(Debug)]
pub struct Filler<T>(pub PhantomData<T>);

impl<T: Default> Filler<T> {
    /// The default.
    pub fn fill(self) -> Option<T> {
        Some(T::default())
    }
}

/// See [`Filler`].
pub trait NoFiller<T>: Sized {
    /// Nothing.
    fn fill(self) -> Option<T> {
        None
    }
}

impl<T> NoFiller<T> for Filler<T> {}
