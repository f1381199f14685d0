//! `#[derive(Actor)]`, and `#[derive(Replicate)]`, which has the same fields.

pub mod component;
mod fields;
mod generate;
mod parse;
mod projection;
mod saved;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::crate_path::CratePath;
use crate::mistakes::Mistakes;

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let mut actor = parse::actor(input, &mut mistakes);
    validate::actor(&actor, &mut mistakes);
    if !mistakes.is_empty() {
        // An empty impl beside the errors keeps every use of the type from adding one more.
        actor.options = parse::ActorOptions::default();
        actor.fields.clear();
        actor.persisted.clear();
    }
    let netrole =
        CratePath::find(&input.attrs, "actor").filter(|_| input.generics.params.is_empty());
    let generated = netrole.map(|netrole| netrole.resolve(generate::actor(&actor)));
    quote!(#mistakes #generated)
}
