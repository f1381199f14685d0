//! `#[methods]`, and the attributes inside it.

mod authority_check;
mod generate;
mod parse;
mod recover;
mod router;
mod timer;
mod validate;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{ImplItem, ImplItemFn, ItemImpl, parse_quote};

use crate::crate_path::{CrateOption, CratePath, is_crate_option, options};
use crate::mistakes::Mistakes;

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let netrole = crate_path(options, &mut mistakes);
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else {
        // The compiler explains a syntax error better, and an editor keeps working on the rest.
        mistakes
            .add_at(Span::call_site(), "`#[methods]` needs a well-formed `impl` block of an actor");
        return quote!(#mistakes #item);
    };
    let mut methods = Vec::new();
    for item in std::mem::take(&mut block.items) {
        match item {
            ImplItem::Fn(function) => {
                methods.push(parse::method(function, netrole.as_ref(), &mut mistakes))
            }
            other => block.items.push(other),
        }
    }
    validate::block(&block, &methods, &mut mistakes);
    authority_check::find(&mut methods, &mut mistakes);
    let Some(error) = mistakes.first() else {
        return netrole.unwrap_or_default().resolve(generate::block(&block, &methods));
    };
    let block = recover::block(block, &methods, &error);
    quote!(#mistakes #block)
}

/// Reads the block's options. After a mistake in them, the path may be unknown.
fn crate_path(tokens: TokenStream, mistakes: &mut Mistakes) -> Option<CratePath> {
    let attributes = [parse_quote!(#[methods(#tokens)])];
    if let Some(other) =
        options(&attributes, "methods").iter().find(|option| !is_crate_option(option))
    {
        mistakes.add(quote!(#(#other)*), "`#[methods]` takes only `crate = path`");
        return None;
    }
    mistakes.options::<CrateOption>(&attributes, "methods")?;
    CratePath::find(&attributes, "methods")
}

/// An attribute that `#[methods]` has not consumed.
pub fn stray(name: &str, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    mistakes.add_at(
        Span::call_site(),
        format!("`#[{name}]` works only on a method in an `impl` block marked `#[methods]`"),
    );
    match syn::parse2::<ImplItemFn>(item.clone()) {
        Ok(function) => {
            let function =
                recover::function(&parse::method(function, None, &mut Mistakes::default()));
            quote!(#mistakes #function)
        }
        Err(_) => quote!(#mistakes #item),
    }
}
