//! `#[derive(Wire)]`.

mod arm;
mod generate;
mod parse;
mod saved;

use proc_macro2::TokenStream;
use quote::quote;
use syn::DeriveInput;

use crate::crate_path::CratePath;
use crate::mistakes::Mistakes;

pub fn expand(input: &DeriveInput) -> TokenStream {
    let mut mistakes = Mistakes::default();
    // A field with a bad option counts as plain, so the impl is there and its uses add no errors.
    let variants = parse::variants(input, &mut mistakes);
    let generated = variants
        .zip(CratePath::find(&input.attrs, "wire"))
        .map(|(variants, netrole)| netrole.resolve(generate::wire(input, &variants)));
    quote!(#mistakes #generated)
}
