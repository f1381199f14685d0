//! `#[methods]`, and the attributes inside it.

mod generate;
mod parse;
mod router;
mod trespass;
mod validate;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{ImplItem, ImplItemFn, ItemImpl};

use crate::mistakes::Mistakes;

pub fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    if !options.is_empty() {
        mistakes.add(options, "`#[methods]` takes no options");
    }
    let Ok(mut block) = syn::parse2::<ItemImpl>(item.clone()) else {
        // The compiler explains a syntax error better, and an editor keeps working on the rest.
        mistakes
            .add_at(Span::call_site(), "`#[methods]` needs a well-formed `impl` block of an actor");
        return quote!(#mistakes #item);
    };
    let mut methods = Vec::new();
    for item in std::mem::take(&mut block.items) {
        match item {
            ImplItem::Fn(function) => methods.push(parse::method(function, &mut mistakes)),
            other => block.items.push(other),
        }
    }
    validate::block(&block, &methods, &mut mistakes);
    trespass::find(&mut methods, &mut mistakes);
    if mistakes.is_empty() {
        return generate::block(&block, &methods);
    }
    // The methods stay as they were written, so that their callers add no errors.
    block.items.extend(methods.into_iter().map(|method| ImplItem::Fn(method.function)));
    quote!(#mistakes #[allow(dead_code)] #block)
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
            let function = parse::method(function, &mut Mistakes::default()).function;
            quote!(#mistakes #function)
        }
        Err(_) => quote!(#mistakes #item),
    }
}
