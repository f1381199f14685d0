//! `since` and `was`: how a type, a field, a variant or a method has changed between a game's versions.

use darling::util::SpannedValue;
use proc_macro2::TokenStream;
use quote::quote;

use crate::mistakes::Mistakes;

pub type Since = Option<SpannedValue<u32>>;

/// The version in which something was added. Without `since`, that is the first.
pub fn added_in(since: &Since) -> u32 {
    since.as_ref().map_or(1, |since| **since)
}

pub fn check_since(since: &Since, mistakes: &mut Mistakes) {
    if let Some(since) = since.as_ref().filter(|since| ***since == 0) {
        mistakes.add_at(since.span(), "versions count from 1");
    }
}

/// The names to look for in a save, as a slice: the present one, and then each `was`.
pub fn saved_names(name: &str, was: &[String]) -> TokenStream {
    quote!(&[#name, #(#was),*])
}
