//! Writes a block that has mistakes, so that neither its bodies nor their callers add errors.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{
    FnArg, GenericArgument, ImplItem, ImplItemFn, ItemImpl, PathArguments, Type, parse_quote,
};

use super::parse::{Method, context};
use super::router::body_name;

/// `error` is one of the errors that are reported beside the block.
pub fn block(mut block: ItemImpl, methods: &[Method], error: &TokenStream) -> TokenStream {
    for method in methods {
        let mut function = function(method);
        // A trait has no room for a second function.
        if method.is_rpc && block.trait_.is_none() {
            block.items.push(ImplItem::Verbatim(stand_in(method, error)));
            function.sig.ident = body_name(method);
        }
        block.items.push(ImplItem::Fn(function));
    }
    quote!(#[allow(dead_code)] #block)
}

/// The method as it was written, less what a reported keyword would also get wrong.
pub fn function(method: &Method) -> ImplItemFn {
    let mut function = method.function.clone();
    if method.is_rpc || !method.hooks.is_empty() {
        function.sig.constness = None;
    }
    if function.sig.asyncness.is_some() {
        for input in &mut function.sig.inputs {
            if let FnArg::Typed(input) = input
                && context(&input.ty).is_some()
            {
                spell_lifetime(&mut input.ty);
            }
        }
    }
    function
}

/// Turns `&mut Cx<Self>` into `&mut Cx<'_, Self>`, which an `async fn` insists on.
fn spell_lifetime(ty: &mut Type) {
    match ty {
        Type::Group(group) => spell_lifetime(&mut group.elem),
        Type::Paren(paren) => spell_lifetime(&mut paren.elem),
        Type::Reference(reference) => spell_lifetime(&mut reference.elem),
        Type::Path(path) => {
            if let Some(last) = path.path.segments.last_mut()
                && let PathArguments::AngleBracketed(list) = &mut last.arguments
                && !matches!(list.args.first(), Some(GenericArgument::Lifetime(_)))
            {
                list.args.insert(0, parse_quote!('_));
            }
        }
        _ => {}
    }
}

/// What callers see of an RPC. They may pass either context, and poll, await or drop the result.
///
/// So its types all depend on `error`: the compiler accepts any use of a type that it could not
/// work out, and prints an error only once however often it is repeated.
fn stand_in(method: &Method, error: &TokenStream) -> TokenStream {
    let ImplItemFn { vis, sig, .. } = &method.function;
    let (cfgs, name, generics) = (method.cfgs(), &sig.ident, &sig.generics);
    // As a type of its own, the error would expand to `()`.
    let unknown = quote!(<[(); #error] as ::core::iter::IntoIterator>::IntoIter);
    let inputs = sig.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => receiver.to_token_stream(),
        FnArg::Typed(_) => quote!(_: #unknown),
    });
    quote!(#(#cfgs)* #vis fn #name #generics(#(#inputs),*) -> #unknown { ::core::unreachable!() })
}
